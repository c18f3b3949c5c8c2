/* An entry point. This is compiled once for each, with its name as ENTRY, since each needs another `main`. */
#include <stdlib.h>
#include <windows.h>

#include "startup.h"

#ifdef DLL

BOOL WINAPI __nox_native_no_dll_main(HINSTANCE module, DWORD reason, void *reserved) { return TRUE; }
BOOL WINAPI DllMain(HINSTANCE, DWORD, void *);
#pragma comment(linker, "/alternatename:DllMain=__nox_native_no_dll_main")

BOOL WINAPI ENTRY(HINSTANCE module, DWORD reason, void *reserved) {
  if (reason == DLL_PROCESS_ATTACH) __nox_native_start(1);
  BOOL result = DllMain(module, reason, reserved);
  if (reason == DLL_PROCESS_DETACH) __nox_native_end_dll();
  return result;
}

#else

#ifdef WIDE
typedef wchar_t Char;
#define EITHER(narrow, wide) wide
#define RUNTIME(start, end) start##wide##end
#else
typedef char Char;
#define EITHER(narrow, wide) narrow
#define RUNTIME(start, end) start##narrow##end
#endif

enum { CONSOLE_APP = 1, GUI_APP = 2, UNEXPANDED_ARGUMENTS = 1 };
void _set_app_type(int);
int RUNTIME(_configure_, _argv)(int), RUNTIME(_initialize_, _environment)(void);
Char **RUNTIME(_get_initial_, _environment)(void), *RUNTIME(_get_, _winmain_command_line)(void);
int _seh_filter_exe(unsigned long, EXCEPTION_POINTERS *);
int EITHER(main, wmain)(int, Char **, Char **);
extern IMAGE_DOS_HEADER __ImageBase;

static int call_main(void) {
#ifdef GUI
  STARTUPINFOW startup;
  GetStartupInfoW(&startup);
  int show = startup.dwFlags & STARTF_USESHOWWINDOW ? startup.wShowWindow : SW_SHOWDEFAULT;
  return EITHER(WinMain, wWinMain)((HINSTANCE)&__ImageBase, 0, RUNTIME(_get_, _winmain_command_line)(), show);
#else
  return EITHER(main, wmain)(__argc, EITHER(__argv, __wargv), RUNTIME(_get_initial_, _environment)());
#endif
}

/* A C++ exception that nothing catches must end in std::terminate. */
void terminate(void);
static LONG WINAPI on_uncaught(EXCEPTION_POINTERS *exception) {
  if (exception->ExceptionRecord->ExceptionCode == 0xE06D7363) terminate();
  return EXCEPTION_CONTINUE_SEARCH;
}

int ENTRY(void) {
#ifdef GUI
  _set_app_type(GUI_APP);
#else
  _set_app_type(CONSOLE_APP);
#endif
  RUNTIME(_configure_, _argv)(UNEXPANDED_ARGUMENTS);
  RUNTIME(_initialize_, _environment)();
  SetUnhandledExceptionFilter(on_uncaught);
  __try {
    __nox_native_start(0);
    exit(call_main());
  } __except (_seh_filter_exe(__exception_code(), __exception_info())) { /* which calls signal handlers */
    _exit(__exception_code());
  }
}

#endif
