"""Run one program of our clang toolchain. The name that this was started by says which.

nox-native stores a copy of this file, with a call of `main` at its end. That copy runs without
nox-native, so it uses only the standard library.
"""

import os
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STOP_BEFORE_LINKING = {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "--version", "-?"}
_NAME_THEIR_LIBRARIES = {"-nodefaultlibs", "-nostdlib", "-shared", "-r"}
_LINKS_CXX = r"(?<!\S)-l\s*(std)?c\+\+"
# These name this machine's headers and libraries.
_NOT_FOR_OTHER_MACHINES = ("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH")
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


def main(settings: "dict[str, Any]") -> None:
    """`env.clang` describes the settings."""
    folder, name = os.path.split(os.path.abspath(sys.argv[0]))
    stem, ending = (name[:-4], ".exe") if name.lower().endswith(".exe") else (name, "")
    role = stem[len(settings["prefix"]) :]
    words = sys.argv[1:]
    is_compiler = role in ("clang", "clang++")
    is_linking = role == settings["linker"]
    if is_compiler:
        is_linking = _STOP_BEFORE_LINKING.isdisjoint(words) and words != ["-v"]

    link_flags = settings["link-flags"].get(role, ()) if is_linking else ()
    front = os.path.join(folder, settings["prefix"])
    last = [flag.replace("{front}", front) for flag in link_flags]
    if is_linking and _NAME_THEIR_LIBRARIES.isdisjoint(words):
        last += settings["default-libraries"].get(role, ())
    if is_linking and not os.path.exists(settings["runtime"]):
        _make_runtime_if_needed(role, words, settings["make-runtime"])

    if settings["msvc"] and is_compiler:
        words = in_clangs_words(words)
        last += [f"-B{folder}", f"-fuse-ld={settings['prefix']}link{ending}"] if is_linking else []
    elif settings["msvc"] and is_linking:
        folders = [f"/libpath:{path}" for path in os.environ.get("LIB", "").split(";") if path]
        words = [*in_linkers_words(words), *folders]
    for variable in _NOT_FOR_OTHER_MACHINES if settings["is-cross"] else ():
        os.environ.pop(variable, None)
    _become([*settings["commands"][role], *words, *last])


def _make_runtime_if_needed(role: str, words: list[str], command: list[str]) -> None:
    """Have the C++ library compiled, which takes a minute, once a program is linked with it."""
    text = " ".join(words)
    for word in words:
        if word.startswith("@") and os.path.isfile(word[1:]):
            with open(word[1:], encoding="utf-8", errors="replace") as file:
                text += " " + file.read().replace('"', "")
    if command and (role == "clang++" or re.search(_LINKS_CXX, text)):
        import subprocess  # slow to import

        if subprocess.call(command):
            sys.exit(1)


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
