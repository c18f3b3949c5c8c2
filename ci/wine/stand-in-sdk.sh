#!/usr/bin/env bash
# FOR TESTS ONLY: libraries under the names of Microsoft's, made from mingw-w64's, so that rust-lld can link
# pure-Rust programs under Wine. Usage: stand-in-sdk.sh DIR
set -euo pipefail
mkdir -p "${1:?usage: stand-in-sdk.sh DIR}"
cd "$1"
cross=x86_64-w64-mingw32
mingw=/usr/$cross/lib

for name in advapi32 bcrypt dbghelp kernel32 ntdll ole32 shell32 user32 userenv ws2_32; do
  cp "$mingw/lib$name.a" "$name.lib"
done
printf '!<arch>\n' >legacy_stdio_definitions.lib # the libc crate names it, and needs nothing from it

# What Microsoft's C runtime would supply. Rust fetches the command line itself, so main gets none.
cat >start.c <<'C'
int main(int, char **);
void exit(int);
void mainCRTStartup(void) { exit(main(0, 0)); }
C
cat >support.c <<'C'
int _fltused;
int _DllMainCRTStartup(void *module, unsigned reason, void *reserved) { return 1; }
__asm__(".globl __chkstk\n__chkstk: jmp ___chkstk_ms");
__asm__(".data\n.globl \"??_7type_info@@6B@\"\n\"??_7type_info@@6B@\": .quad 0\n.text");
C
$cross-gcc -O1 -c start.c support.c
$cross-ar x "$($cross-gcc -print-libgcc-file-name)" _chkstk_ms.o
printf '%s\n' 'LIBRARY vcruntime140.dll' EXPORTS __CxxFrameHandler3 _CxxThrowException >exceptions.def
printf '%s\n' 'LIBRARY ucrtbase.dll' EXPORTS floor fmod >maths.def
for name in exceptions maths; do $cross-dlltool -d $name.def -l $name.a; done

$cross-ar -M <<SCRIPT
create msvcrt.new
addmod start.o support.o _chkstk_ms.o
addlib exceptions.a
addlib maths.a
addlib $mingw/libmingw32.a
addlib $mingw/libucrt.a
save
end
SCRIPT
mv msvcrt.new msvcrt.lib
