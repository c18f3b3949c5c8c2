"""What is done to a wheel before and after its repair. `runtimes` are the dictionaries of `wheels.runtimes`."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from . import contents
from . import text_files as edits
from .wheel_file import WheelError, dist_info, edited, files_of, starts_with, support_name

_SHIPPED = ("label", "bundled", "requirements", "folders", "libraries", "variables")


def before_repair(wheel: Path, runtimes: list[dict[str, Any]]) -> None:
    """Add the loader and the bundled libraries now, so that the platform tag accounts for them."""
    with edited(wheel) as root:
        support, info = root / support_name(wheel), dist_info(root)
        modules, programs = contents.extensions(root, support.name), contents.scripts(root)
        # Only auditwheel can make a program find the libraries that a repair adds.
        if not runtimes and (sys.platform == "linux" or not programs):
            return
        _write(support / "__init__.py", Path(__file__).with_name("loader.py").read_bytes())
        shipped = [{key: runtime[key] for key in _SHIPPED} for runtime in runtimes]
        _write(support / "libraries.json", json.dumps(shipped, indent=2).encode())
        for runtime in runtimes:
            for source in runtime["files"]:
                _write(support / "lib" / Path(source).name, Path(source).read_bytes())
            for name, source in runtime["licenses"].items():
                _write(info / "licenses" / name, Path(source).read_bytes())
        requirements = [each for runtime in runtimes for each in runtime["requirements"]]
        _write(
            info / "METADATA",
            edits.with_requirements((info / "METADATA").read_bytes(), requirements),
        )
        for init in {_first_init(root, path) for path in modules.values() if runtimes}:
            _hook(init, root, support.name)
        if programs:
            _put_behind_launcher(programs, support, info)


def after_repair(wheel: Path, runtimes: list[dict[str, Any]], patchelf: str) -> None:
    """Add what auditwheel could not resolve, and drop this machine's folders from the search paths."""
    if sys.platform != "linux":
        return
    with edited(wheel) as root:
        support = root / support_name(wheel)
        for path in files_of(root):
            if starts_with(path, b"\x7fELF"):
                _keep_relative_paths(patchelf, path)
        for runtime in runtimes:
            for source in runtime["aliases"]:
                _write(support / "aliases" / Path(source).name, Path(source).read_bytes())
            for program in contents.programs(
                root, support.name
            ):  # a program's loader wants a file name, and a wheel has no links
                for name in set(_run(patchelf, program, "--print-needed").split()) & set(
                    runtime["links"]
                ):
                    _run(
                        patchelf,
                        program,
                        "--replace-needed",
                        name,
                        runtime["links"][name],
                        check=True,
                    )


def is_relative(entry: str) -> bool:
    return re.match(r"\$(ORIGIN|\{ORIGIN\})(/|$)", entry) is not None


def _keep_relative_paths(patchelf: str, path: Path) -> None:
    entries = _run(patchelf, path, "--print-rpath").rstrip("\n")
    kept = ":".join(filter(is_relative, entries.split(":")))
    if kept != entries:
        _run(
            patchelf,
            path,
            *(["--force-rpath", "--set-rpath", kept] if kept else ["--remove-rpath"]),
            check=True,
        )


def _run(patchelf: str, path: Path, *arguments: str, check: bool = False) -> str:
    """A question about a static program fails, and the answer is "none"."""
    done = subprocess.run(
        [patchelf, *arguments, str(path)], capture_output=True, text=True, errors="replace"
    )
    if check and done.returncode:
        raise WheelError(
            f"patchelf cannot change {path.name}: {done.stderr.strip()}", "link it without an rpath"
        )
    return done.stdout


def _first_init(root: Path, library: Path) -> Path:
    """The first of the wheel's files that Python runs on its way to the library."""
    inits = [
        folder / "__init__.py" for folder in reversed(library.parents) if root in folder.parents
    ]
    if not inits:
        raise WheelError(
            f"{library.name} is in no package, so nothing can load its libraries first",
            'set `module-name = "PACKAGE.MODULE"` under [tool.maturin]',
        )
    return next((each for each in inits if each.exists()), inits[-1])


def _hook(init: Path, root: Path, support: str) -> None:
    try:
        _write(
            init,
            edits.call_first(
                init.read_bytes() if init.exists() else b"", f'__import__("{support}").load()'
            ),
        )
    except (SyntaxError, ValueError) as error:
        raise WheelError(
            f"{init.relative_to(root)} is not valid for this Python: {error}", "mend it"
        ) from None


def _put_behind_launcher(programs: list[Path], support: Path, info: Path) -> None:
    """A script cannot know where site-packages is, so each program moves there, behind an entry point."""
    source, scripts = "from . import launch\n", {}
    (support / "lib").mkdir(exist_ok=True)
    for index, path in enumerate(programs):
        shutil.move(path, support / "lib" / path.name)
        source += f"\n\ndef run_{index}():\n    return launch({path.name!r})\n"
        scripts[path.name.removesuffix(".exe")] = f"{support.name}.programs:run_{index}"
    _write(support / "programs.py", source.encode())
    if sys.platform == "win32":
        _write(support / "vendored.txt", f"{info.name.partition('-')[0]}.libs".encode())
    points = info / "entry_points.txt"
    _write(
        points,
        edits.with_scripts(points.read_text("utf-8") if points.exists() else "", scripts).encode(),
    )


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
