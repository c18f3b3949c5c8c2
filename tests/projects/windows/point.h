#include <stddef.h>
#include <stdint.h>

struct point {
    size_t x;
    int64_t y;
};
