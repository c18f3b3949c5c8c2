/* Two names that the compilers use for C++ exceptions, and rustc for panics. */
void terminate(void);
void __std_terminate(void) { terminate(); }

/* The virtual table of every type's description. Its one entry, the destructor, is never called. */
void *const type_info_table[1] __asm__("??_7type_info@@6B@");
