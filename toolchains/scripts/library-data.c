/* Linked into programs, so that our libraries find their data also when nox does not start them. */
#include <stdlib.h>
#include <unistd.h>

/* In a wheel, or on another machine, the tool's marker is not there. */
static void set_default(const char *marker, const char *name, const char *path) {
  if (access(marker, F_OK) == 0) setenv(name, path, 0);
}

__attribute__((constructor)) static void set_defaults(void) {
  {calls}
}
