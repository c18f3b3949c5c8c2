"""The environment as a script for each shell. Every value stays text, and running a script twice changes nothing."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from nox_native.base.errors import UsageError
from nox_native.model.edits import Edit

SHELLS = ("bash", "zsh", "sh", "fish", "powershell", "pwsh", "cmd", "git-bash")


@dataclass(frozen=True)
class _Dialect:
    set: Callable[[str, str], str]
    unset: Callable[[str], str]
    prepend: Callable[[str, list[str]], str] | None
    """None: assign the whole search path."""


def script(
    shell: str, edits: list[Edit], changes: Mapping[str, str | None], *, windows: bool
) -> str:
    """Search paths are prepended to the one that the shell has when it runs the script, so a saved one keeps."""
    dialect = _dialect(shell, windows)
    folders = {name: values for action, name, values in edits if action == "path"}
    lines = [dialect.unset(name) for action, name, _ in edits if action == "unset"]
    for name, value in changes.items():
        if value is None or folders.get(name) == [] or not re.fullmatch(r"\w+", name, re.ASCII):
            continue
        lines.append(
            dialect.prepend(name, folders[name])
            if name in folders and dialect.prepend
            else dialect.set(name, value)
        )
    return "".join(line + ("\r\n" if shell == "cmd" else "\n") for line in lines)


def _dialect(shell: str, windows: bool) -> _Dialect:
    if shell == "cmd":
        return _Dialect(_cmd_set, lambda name: f'@set "{name}="', None)
    if shell in ("powershell", "pwsh"):
        return _Dialect(
            lambda name, value: f"$env:{name} = {_powershell(value)}",
            lambda name: f"$env:{name} = $null",
            lambda name, folders: _powershell_prepend(name, folders, ";" if windows else ":"),
        )
    style = _msys_path if windows or shell == "git-bash" else str
    if shell == "fish":
        return _Dialect(
            lambda name, value: f"set -gx {name} {_fish(value)};",
            lambda name: f"if set -q {name}; set -e {name}; end;",
            lambda name, folders: _fish_prepend(name, [style(folder) for folder in folders]),
        )
    return _Dialect(
        lambda name, value: f"export {name}={shlex.quote(value)}",
        lambda name: f"unset {name}",
        lambda name, folders: _posix_prepend(name, [style(folder) for folder in folders]),
    )


def _posix_prepend(name: str, folders: list[str]) -> str:
    ours = "'" + ":".join(folders).replace("'", "'\\''") + "'"
    return f'case "${{{name}-}}:" in {ours}:*) ;; *) export {name}={ours}"${{{name}:+:${name}}}" ;; esac'


def _msys_path(path: str) -> str:
    """Git Bash converts PATH for the programs that it starts, and leaves other variables as they are."""
    return re.sub(r"^([A-Za-z]):", lambda drive: "/" + drive[1].lower(), path).replace("\\", "/")


def _fish(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _fish_prepend(name: str, folders: list[str]) -> str:
    ours = " ".join(map(_fish, folders))
    return f'if test "${name}[1..{len(folders)}]" != {_fish(":".join(folders))}; set -gx {name} {ours} ${name}; end;'


def _powershell(value: str) -> str:
    """Plain ASCII on one line, so that no console code page, nor a pipe into Invoke-Expression, can alter it."""
    parts = re.split(r"([^ -~]+)", value)
    pieces = ["'" + parts[0].replace("'", "''") + "'"]
    for odd, text in zip(parts[1::2], parts[2::2], strict=True):
        units = odd.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
        pieces += [*(f"[char]0x{unit}" for unit in units), "'" + text.replace("'", "''") + "'"]
    return pieces[0] if len(pieces) == 1 else f"({' + '.join(pieces)})"


def _powershell_prepend(name: str, folders: list[str], separator: str) -> str:
    ours = _powershell(separator.join(folders))
    leads = f"($env:{name} + '{separator}').StartsWith({ours} + '{separator}', [StringComparison]::Ordinal)"
    return f"if (-not {leads}) {{ $env:{name} = ({ours} + '{separator}' + $env:{name}).TrimEnd('{separator}') }}"


def _cmd_set(name: str, value: str) -> str:
    line = f"@set {name}=" + re.sub(r'([\^&|<>()"])', r"^\1", value).replace("%", "%%")
    if re.search(r"[\r\n\x1a]", value) or len(line) > 8191:
        raise UsageError(
            f"cmd cannot set {name}: it has a line break or is too long", "use PowerShell"
        )
    return line


def batch_file(text: str, code_page: int) -> bytes:
    """cmd reads a batch file in the console's code page. For text that this cannot hold, switch to UTF-8 and back."""
    try:
        return text.encode(f"cp{code_page}")
    except (UnicodeEncodeError, LookupError):
        return f"@chcp 65001 >nul\r\n{text}@chcp {code_page} >nul\r\n".encode(errors="replace")


def github(edits: list[Edit], changes: Mapping[str, str | None]) -> tuple[str, str]:
    """What to append to $GITHUB_ENV and to $GITHUB_PATH. The runner cannot unset a variable, only empty it."""
    variables = ""
    for name, value in changes.items():
        if name != "PATH":
            text, end = value or "", "NOX_NATIVE_END"
            while end in text:
                end += "_"
            variables += (
                f"{name}<<{end}\n{text}\n{end}\n"
                if re.search(r"[\r\n]|<<", text)
                else f"{name}={text}\n"
            )
    folders = [folder for action, name, values in edits if name == "PATH" for folder in values]
    return variables, "".join(
        folder + "\n" for folder in reversed(folders)
    )  # the runner prepends each line
