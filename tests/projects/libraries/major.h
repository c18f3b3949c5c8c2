#include <sqlite3.h>
#include <stdio.h>

size_t major_version(void);
