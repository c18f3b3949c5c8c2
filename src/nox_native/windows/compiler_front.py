"""Run one program of our toolchain for Windows. The name that this was started by says which.

nox-native stores a copy of this file, with a call of `main` at its end. That copy runs without
nox-native, so it uses only the standard library.
"""

import os
import re
import sys

_STOP_BEFORE_LINKING = {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "--version", "-?"}
# For an MSVC target, build scripts often pass cl's options unasked. The first match decides.
_CL_OPTIONS = (
    (r"[/-]std:c\+\+latest", "-std=c++23"),
    (r"[/-]std:(.+)", r"-std=\1"),
    (r"/([DUI].*)", r"-\1"),
    (r"/FI(.+)", r"--include=\1"),
    (r"/O[2x]", "-O2"),
    (r"/O1", "-Os"),
    (r"/Od", "-O0"),
    (r"/TP", "-xc++"),
    (r"[/-]arch:AVX2", "-march=haswell"),
    (r"[/-]arch:AVX512", "-march=skylake-avx512"),
    (r"[/-]arch:(AVX|SSE2)", lambda option: f"-m{option[1].lower()}"),
    (r"/(M[DT]d?|MP\d*|W\w+|O[bity]\d?-?|FS|RTC\w+)", ""),
    (r"[/-](w[de1-4]\d+|W[0-4X]|EH[sca-]+|Z[7iI]|G[RSyFw]-?|(Zc|fp|guard|\w+-charset):.*)", ""),
    (r"[/-](utf-8|nologo|bigobj|permissive-|Brepro)", ""),
    (r"-f(PIC|pic|PIE|pie)", ""),  # clang refuses these for Windows
    (r"-mwindows", "-Wl,-subsystem:windows"),
)
# CMake takes this compiler for MinGW's, and so uses these options of GNU ld. Each takes a value.
_LD_OPTIONS = {
    "--out-implib": "/implib:{}",
    "--major-image-version": "",
    "--minor-image-version": "",
}


def main(zig: str, for_clang: list[str], for_linker: list[str]) -> None:
    folder, name = os.path.split(os.path.abspath(sys.argv[0]))
    stem, ending = (name[:-4], ".exe") if name.lower().endswith(".exe") else (name, "")
    start, _, role = stem.rpartition("-")
    words = sys.argv[1:]
    if role in ("clang", "clang++"):
        linker = [f"-B{folder}", f"-fuse-ld={start}-link{ending}"]
        mode = ["--driver-mode=g++"] if role == "clang++" else []
        linking = linker if _STOP_BEFORE_LINKING.isdisjoint(words) else []
        command = ["clang", *mode, *for_clang, *in_clangs_words(words), *linking]
    elif role == "link":
        folders = [f"/libpath:{path}" for path in os.environ.get("LIB", "").split(";") if path]
        command = ["lld-link", *in_linkers_words(words), *folders, *for_linker]
    else:
        command = [role, *words]
    _become([zig, *command])


def in_clangs_words(words: list[str]) -> list[str]:
    return [translated for word in words for translated in _for_clang(word)]


def _for_clang(word: str) -> list[str]:
    """Translate one argument. An option that clang has no use for gives nothing."""
    if word.startswith("/") and os.path.exists("/" + word.split("/")[1]):
        return [word]  # a path, such as /Users/me/a.c
    for pattern, replacement in _CL_OPTIONS:
        if re.fullmatch(pattern, word, re.DOTALL):
            option = re.sub(pattern, replacement, word, count=1, flags=re.DOTALL)
            return [option] if option else []
    return [word]


def in_linkers_words(words: list[str]) -> list[str]:
    translated: list[str] = []
    pending = iter(words)
    for word in pending:
        if word in _LD_OPTIONS:
            translated += filter(None, [_LD_OPTIONS[word].format(next(pending, ""))])
        else:
            translated.append(word)
    return translated


def _become(command: list[str]) -> None:
    if sys.platform != "win32":
        os.execv(command[0], command)
    import subprocess  # slow to import, and only Windows lacks exec

    sys.exit(1 if subprocess.call(command) else 0)
