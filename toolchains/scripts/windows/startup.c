/* What Microsoft's start-up library does for a program or a DLL, on top of Windows' own C runtime. */
#include <limits.h>
#include <stdlib.h>
#include <windows.h>

#include "startup.h"

/* The linker sorts these sections by name, so each pair encloses what the compiler puts between them. */
#define MARK(name, where) __attribute__((section(where), used)) static Callback name
MARK(c_first, ".CRT$XIA"); MARK(c_last, ".CRT$XIZ");
MARK(cxx_first, ".CRT$XCA"); MARK(cxx_last, ".CRT$XCZ");
MARK(thread_first, ".CRT$XDA"); MARK(thread_last, ".CRT$XDZ");
MARK(end_first, ".CRT$XPA"); MARK(end_last, ".CRT$XTZ");

static void call_between(Callback *first, Callback *last) {
  __asm__("" : "+r"(first), "+r"(last)); /* to the optimiser, these are two lone variables */
  for (; first != last; first++)
    if (*first) (*first)();
}

int _fltused;

/* Exit handlers. Each DLL runs its own when it is unloaded. */

typedef struct { void *private_fields[3]; } ExitTable;
int _initialize_onexit_table(ExitTable *), _execute_onexit_table(ExitTable *);
int _register_onexit_function(ExitTable *, Callback), _crt_atexit(Callback);
static ExitTable exit_table;
static int is_dll;

int atexit(Callback handler) {
  return is_dll ? _register_onexit_function(&exit_table, handler) : _crt_atexit(handler);
}

/* Thread-local variables. */

__attribute__((section(".tls"), used)) static char tls_first;
__attribute__((section(".tls$ZZZ"), used)) static char tls_last;
MARK(tls_callbacks, ".CRT$XLA"); MARK(tls_callbacks_end, ".CRT$XLZ");
ULONG _tls_index;
const IMAGE_TLS_DIRECTORY _tls_used = {
  (ULONG_PTR)&tls_first, (ULONG_PTR)&tls_last, (ULONG_PTR)&_tls_index, (ULONG_PTR)(&tls_callbacks + 1),
};

typedef struct Destructor { Callback call; struct Destructor *earlier; } Destructor;
static _Thread_local Destructor *destructors;
_Thread_local char __tls_guard;

/* The compiler calls this before a thread first uses such a variable. */
void __dyn_tls_on_demand_init(void) {
  if (__tls_guard) return;
  __tls_guard = 1;
  call_between(&thread_first, &thread_last);
}

int __tlregdtor(Callback call) {
  Destructor *destructor = malloc(sizeof *destructor);
  if (!destructor) abort();
  *destructor = (Destructor){call, destructors};
  destructors = destructor;
  return 0;
}

static void end_thread(void) {
  for (Destructor *last; (last = destructors); free(last)) {
    destructors = last->earlier;
    last->call();
  }
}

void NTAPI __dyn_tls_init(void *module, DWORD reason, void *reserved) {
  if (reason == DLL_THREAD_ATTACH) __dyn_tls_on_demand_init();
  if (reason == DLL_THREAD_DETACH || reason == DLL_PROCESS_DETACH) end_thread();
}
__attribute__((section(".CRT$XLC"), used)) static const PIMAGE_TLS_CALLBACK on_thread = __dyn_tls_init;

/* Local statics. A guard is 0 at first, -1 while a thread initialises its variable, and then that moment's epoch.
   The compiler calls the header only if the guard is above the thread's own epoch. */

static SRWLOCK statics_lock = SRWLOCK_INIT;
static CONDITION_VARIABLE statics_changed = CONDITION_VARIABLE_INIT;
static int epoch = INT_MIN;
_Thread_local int _Init_thread_epoch = INT_MIN;

void _Init_thread_header(volatile int *guard) {
  AcquireSRWLockExclusive(&statics_lock);
  while (*guard == -1) SleepConditionVariableSRW(&statics_changed, &statics_lock, INFINITE, 0);
  if (*guard == 0)
    *guard = -1;
  else
    _Init_thread_epoch = epoch;
  ReleaseSRWLockExclusive(&statics_lock);
}

static void release_guard(volatile int *guard, int is_done) {
  AcquireSRWLockExclusive(&statics_lock);
  *guard = is_done ? (_Init_thread_epoch = ++epoch) : 0;
  ReleaseSRWLockExclusive(&statics_lock);
  WakeAllConditionVariable(&statics_changed);
}

void _Init_thread_footer(volatile int *guard) { release_guard(guard, 1); }
void _Init_thread_abort(volatile int *guard) { release_guard(guard, 0); }

/* The start and the end of a module. */

extern Callback __CTOR_LIST__[]; /* GCC's form: -1, the constructors, and 0 */
void _register_thread_local_exe_atexit_callback(PIMAGE_TLS_CALLBACK);

static void call_last_handlers(void) { call_between(&end_first, &end_last); }

void __nox_native_start(int as_dll) {
  is_dll = as_dll;
  if (is_dll)
    _initialize_onexit_table(&exit_table);
  else /* so that exit destroys the main thread's variables before the static ones */
    _register_thread_local_exe_atexit_callback(__dyn_tls_init);
  atexit(call_last_handlers);
  call_between(&c_first, &c_last);
  size_t count = 0;
  while (__CTOR_LIST__[count + 1]) count++;
  while (count) __CTOR_LIST__[count--]();
  call_between(&cxx_first, &cxx_last);
  __dyn_tls_on_demand_init();
}

void __nox_native_end_dll(void) { _execute_onexit_table(&exit_table); }

/* Functions with a large frame call this. libgcc has it under another name. */
__asm__(".text\n.globl __chkstk\n__chkstk: jmp ___chkstk_ms");
