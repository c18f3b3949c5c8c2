#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifdef _WIN32
#include <Windows.h> /* the file's name is in lower case */
#endif
#ifndef _MSC_VER /* code that sees GCC or MinGW expects these */
#include <pthread.h>
#endif

void report(const char *name, bool passed);

static bool long_double(void) {
  volatile long double two = strtold("2.25", NULL), read = 0;
  char text[32];
  snprintf(text, sizeof text, "%.3Lf %d", powl(two, 2) + sqrtl(two) + fabsl(-two), 7);
  sscanf("0.5", "%Lf", (long double *)&read);
  int exponent;
  return !strcmp(text, "8.812 7") + !strcmp(text, "8.813 7") && read == 0.5L && floorl(two) == 2 &&
         frexpl(two, &exponent) == 0.5625L && exponent == 2 && lroundl(two) == 2 && hypotl(3, two + 1.75L) == 5 &&
         isfinite(two) && !isnan(two) && signbit(-two) && fpclassify(two) == FP_NORMAL && 1 + LDBL_EPSILON > 1 &&
         nexttowardf(1, two) == 1 + FLT_EPSILON;
}

static bool files(void) {
  char line[16] = "";
  FILE *file = fopen("c.txt", "w+");
  fprintf(file, "%lld %zu\n", 1LL << 40, sizeof(int));
  rewind(file);
  fgets(line, sizeof line, file);
  return !fclose(file) && !remove("c.txt") && !strcmp(line, "1099511627776 4");
}

static jmp_buf back;
static void jump(void) { longjmp(back, 3); }
static bool long_jump(void) {
  if (setjmp(back) == 3) return true;
  jump();
  return false;
}

static bool large_frame(void) {
  volatile char bytes[300000];
  bytes[0] = 1, bytes[sizeof bytes - 1] = 2;
  return bytes[0] + bytes[sizeof bytes - 1] == 3;
}

static bool calendar(void) {
  time_t moment = 4102444800; /* past what 32 bits hold */
  char text[16];
  strftime(text, sizeof text, "%F", gmtime(&moment));
  return !strcmp(text, "2100-01-01");
}

#ifndef _MSC_VER
static void *echo(void *argument) { return argument; }
static bool threads(void) {
  pthread_t thread;
  void *result = 0;
  return !pthread_create(&thread, 0, echo, &thread) && !pthread_join(thread, &result) && result == &thread;
}
#endif

void check_c(void) {
#ifndef _MSC_VER
  report("c-posix-threads", threads());
#endif
  report("c-long-double", long_double());
  report("c-files", files());
  report("c-longjmp", long_jump());
  report("c-large-frame", large_frame());
  report("c-calendar", calendar());
}
