/* In Microsoft's ABI a long double is a double. These take the place of mingw-w64's functions for 80 bits. */
#include <math.h>
#include <stdlib.h>

typedef long double L;

#define ONE(Result, name) Result name##l(L x) { return name(x); }
#define TWO(name, Second) L name##l(L x, Second y) { return name(x, y); }
#define UNARY(name) ONE(L, name)
#define BINARY(name) TWO(name, L)

UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(cbrt) UNARY(ceil) UNARY(cos)
UNARY(cosh) UNARY(erf) UNARY(erfc) UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(fabs) UNARY(floor) UNARY(lgamma)
UNARY(log) UNARY(log10) UNARY(log1p) UNARY(log2) UNARY(logb) UNARY(nearbyint) UNARY(rint) UNARY(round) UNARY(sin)
UNARY(sinh) UNARY(sqrt) UNARY(tan) UNARY(tanh) UNARY(tgamma) UNARY(trunc) UNARY(_chgsign)
BINARY(atan2) BINARY(copysign) BINARY(fdim) BINARY(fmax) BINARY(fmin) BINARY(fmod) BINARY(hypot) BINARY(nextafter)
BINARY(pow) BINARY(remainder)
TWO(frexp, int *) TWO(ldexp, int) TWO(scalbln, long) TWO(scalbn, int)
ONE(int, ilogb) ONE(long, lrint) ONE(long, lround) ONE(long long, llrint) ONE(long long, llround)
ONE(int, __fpclassify) ONE(int, __isnan) ONE(int, __signbit)

L fmal(L x, L y, L z) { return fma(x, y, z); }
L modfl(L x, L *whole) { return modf(x, (double *)whole); }
L nanl(const char *text) { return nan(text); }
L remquol(L x, L y, int *quotient) { return remquo(x, y, quotient); }
L nexttowardl(L from, L to) { return nextafter(from, to); }
double nexttoward(double from, L to) { return nextafter(from, to); }
float nexttowardf(float from, L to) {
  if (isnan(from) || isnan(to)) return from + (float)to;
  return from == to ? (float)to : nextafterf(from, to > from ? INFINITY : -INFINITY);
}
L strtold(const char *text, char **end) { return strtod(text, end); }
L wcstold(const wchar_t *text, wchar_t **end) { return wcstod(text, end); }
L __mingw_strtold(const char *text, char **end) { return strtod(text, end); }
L __mingw_wcstold(const wchar_t *text, wchar_t **end) { return wcstod(text, end); }

/* mingw-w64 has these three in one object, so they are replaced together. */
void sincos(double x, double *sine, double *cosine) { *sine = sin(x), *cosine = cos(x); }
void sincosf(float x, float *sine, float *cosine) { *sine = sinf(x), *cosine = cosf(x); }
void sincosl(L x, L *sine, L *cosine) { *sine = sin(x), *cosine = cos(x); }
