#include "reference.h"

void reference_convolve(const float *image, size_t side, const float *kernel, size_t kernel_side, float *out) {
    size_t out_side = side - kernel_side + 1;
    for (size_t at = 0; at < out_side * out_side; at++) {
        const float *corner = image + at / out_side * side + at % out_side;
        out[at] = 0;
        for (size_t tap = 0; tap < kernel_side * kernel_side; tap++)
            out[at] += kernel[tap] * corner[tap / kernel_side * side + tap % kernel_side];
    }
}
