const char *by_cmake(void) { return HAS_STRDUP ? "CMake: found strdup" : "CMake: no strdup"; }
