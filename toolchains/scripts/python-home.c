/* Leads our libpython to its own standard library. It would take that of the python3 on PATH, whose
   compiled modules do not fit. PYTHONHOME would reach every Python that the program starts. */
#include <stddef.h>
#include <stdlib.h>

/* Both are null in a program that embeds no Python. */
extern int Py_IsInitialized(void) __attribute__((weak));
extern void Py_SetPythonHome(const wchar_t *) __attribute__((weak));

__attribute__((constructor)) static void set_python_home(void) {
  static const wchar_t home[] = {{root}0};
  if (Py_SetPythonHome && Py_IsInitialized && !Py_IsInitialized() && !getenv("PYTHONHOME")) Py_SetPythonHome(home);
}
