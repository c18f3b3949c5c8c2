// What libc++ expects of Microsoft's C++ libraries. Windows' own C runtime throws and catches, so a program needs
// neither vcruntime140.dll nor msvcp140.dll; and those would not see its exceptions.
#include <windows.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <utility>

extern "C" {
void **__current_exception();
int *__processing_throw();
[[noreturn]] void __stdcall _CxxThrowException(void *object, const void *info);

int __uncaught_exceptions() { return *__processing_throw(); }
}

namespace {

// The compiler's description of a thrown type. Each int is an offset from the module's start, or 0.
struct ThrowInfo {
  unsigned attributes;
  int destructor, unused, catchable_types;
};
struct CatchableType {
  enum { IS_SIMPLE = 1, HAS_VIRTUAL_BASE = 4 };
  unsigned properties;
  int type, displacement[3], size, copy_constructor;
};

struct Thrown {
  std::atomic<long> owners;
  const ThrowInfo *info;
  char *module;
  void *object;

  const CatchableType &type() const {
    const int *count_and_types = reinterpret_cast<const int *>(module + info->catchable_types);
    return *reinterpret_cast<const CatchableType *>(module + count_and_types[1]);
  }

  void copy(void *to, const void *from) const {
    if (!type().copy_constructor) {
      std::memcpy(to, from, type().size);
      return;
    }
    // The last argument, which only a class with a virtual base takes, asks for the whole object.
    reinterpret_cast<void (*)(void *, const void *, int)>(module + type().copy_constructor)(to, from, 1);
  }

  ~Thrown() {
    if (info->destructor) reinterpret_cast<void (*)(void *)>(module + info->destructor)(object);
    _aligned_free(object);
  }
};

constexpr size_t ALIGNMENT = 64;  // the description does not give the type's own
constexpr DWORD CXX_EXCEPTION = 0xE06D7363;

// An exception_ptr has room for two pointers.
Thrown *&held(const void *pointer) { return *static_cast<Thrown **>(const_cast<void *>(pointer)); }

void capture(void *pointer, const void *object, const void *info) noexcept {
  void *module;
  RtlPcToFileHeader(const_cast<void *>(info), &module);
  auto *thrown = new Thrown{{1}, static_cast<const ThrowInfo *>(info), static_cast<char *>(module), nullptr};
  if (!(thrown->object = _aligned_malloc(thrown->type().size, ALIGNMENT))) std::abort();
  thrown->copy(thrown->object, object);
  held(pointer) = thrown;
}

}  // namespace

void __ExceptionPtrCreate(void *pointer) { held(pointer) = nullptr; }
bool __ExceptionPtrToBool(const void *pointer) { return held(pointer); }
bool __ExceptionPtrCompare(const void *one, const void *other) { return held(one) == held(other); }
void __ExceptionPtrSwap(void *one, void *other) { std::swap(held(one), held(other)); }
void __ExceptionPtrCopyException(void *to, const void *object, const void *info) { capture(to, object, info); }

void __ExceptionPtrDestroy(void *pointer) {
  if (held(pointer) && --held(pointer)->owners == 0) delete held(pointer);
}

void __ExceptionPtrCopy(void *to, const void *from) {
  if ((held(to) = held(from))) ++held(to)->owners;
}

void __ExceptionPtrAssign(void *to, const void *from) {
  Thrown *before = held(to);
  __ExceptionPtrCopy(to, from);
  __ExceptionPtrDestroy(&before);
}

void __ExceptionPtrCurrentException(void *to) {
  auto *record = static_cast<EXCEPTION_RECORD *>(*__current_exception());
  if (record && record->ExceptionCode == CXX_EXCEPTION) {
    auto *parameters = reinterpret_cast<void **>(record->ExceptionInformation);
    capture(to, parameters[1], parameters[2]);
  }
}

// In this ABI a thrown object lies on the stack, and its catcher destroys it.
[[noreturn]] void __ExceptionPtrRethrow(const void *pointer) {
  const Thrown *thrown = held(pointer);
  if (!thrown) std::abort();
  void *object = __builtin_alloca_with_align(thrown->type().size, ALIGNMENT * 8);
  thrown->copy(object, thrown->object);
  _CxxThrowException(object, thrown->info);
}
