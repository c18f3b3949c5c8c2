typedef void (*Callback)(void);
void __nox_native_start(int as_dll);
void __nox_native_end_dll(void);
