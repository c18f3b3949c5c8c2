/* For a target with no C library: the functions that Rust's own runtime defines there. */
#pragma once
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
int memcmp(const void *, const void *, size_t);
void *memcpy(void *, const void *, size_t);
void *memmove(void *, const void *, size_t);
void *memset(void *, int, size_t);
size_t strlen(const char *);
#ifdef __cplusplus
}
#endif
