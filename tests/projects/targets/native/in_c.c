#include <math.h>
#include <stdio.h>

const char *in_c(int number) {
  static char text[32];
  snprintf(text, sizeof text, "C: %.1f", sqrt(number));
  return text;
}
