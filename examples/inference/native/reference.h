#pragma once
#include <stddef.h>

/* Slides a square kernel over a square image, without padding. `out` holds (side - kernel_side + 1)^2 values. */
void reference_convolve(const float *image, size_t side, const float *kernel, size_t kernel_side, float *out);
