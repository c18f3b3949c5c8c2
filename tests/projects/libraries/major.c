#include "major.h"

size_t major_version(void) { return sqlite3_libversion_number() / 1000000; }
