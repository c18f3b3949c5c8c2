/* Linked into build scripts. It puts our folders in front of the PATH that cargo was started with. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void extend_path(void) {
  const char *ours = getenv("NOX_NATIVE_BUILD_PATH"), *theirs = getenv("PATH");
  if (!ours || !*ours || !theirs) return;
  size_t size = strlen(ours) + strlen(theirs) + 2;
  char *both = (char *)malloc(size);
  if (both && snprintf(both, size, "%s:%s", ours, theirs) > 0) setenv("PATH", both, 1);
  free(both);
}
