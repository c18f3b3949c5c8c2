"""Change a wheel before and after its repair, so that it finds its run-time libraries."""

from __future__ import annotations

import json
import re
import shutil
import sys
from pathlib import Path
from typing import TypedDict

from . import commands, contents, text_files
from .wheel_file import WheelError, dist_info, edited, files_of, is_elf, support_name


class Runtime(TypedDict):
    """One tool whose libraries are opened at run time. It is sent into containers as JSON."""

    label: str
    bundled: bool
    requirements: list[str]
    """The dependencies to add to the wheel."""
    needs: list[str]
    """Those, and the ones that the project declares itself."""
    any_release: bool
    """Another release of those may be installed, whose files have other names."""
    folders: list[str]
    """Where the maker's wheels keep the libraries, as patterns under site-packages."""
    libraries: list[str]
    """The names of the files to load."""
    variables: dict[str, str]
    """Each variable that must hold a library's path, and that library."""
    imported_by_plugin: list[str]
    """The libraries that a plugin imports by names which its maker's wheel lacks."""
    links: dict[str, str]
    """The other names that libraries go by."""
    names: list[str]
    """Every name that a repair must leave alone."""
    files: dict[str, str]
    """The files to copy into the wheel, by their names there."""
    licenses: dict[str, str]
    aliases: list[str]
    """Empty libraries that answer to another name of a library, and lead to it."""
    data: dict[str, list[str]]
    """The variables that name libraries' data, each with the places to try."""


# The loader reads only these. The other keys hold paths of the machine that builds.
_KEYS_FOR_LOADER = (
    "label",
    "bundled",
    "needs",
    "any_release",
    "folders",
    "libraries",
    "variables",
    "imported_by_plugin",
    "data",
)


def before_repair(wheel: Path, runtimes: list[Runtime]) -> None:
    """Add the loader and the bundled libraries now, so that the platform tag accounts for them."""
    with edited(wheel) as root:
        support = root / support_name(wheel)
        extensions = contents.extensions(root, support.name)
        programs = contents.scripts(root)
        # Only auditwheel can make a program find the libraries that a repair adds.
        needs_launcher = programs and sys.platform != "linux"
        if not runtimes and not needs_launcher:
            return
        _add_loader(support, runtimes)
        _add_runtimes(support, dist_info(root), runtimes)
        if runtimes:
            for init in {_first_init(root, library) for library in extensions.values()}:
                _call_loader_from(init, root, support.name)
        if programs:
            _put_behind_launcher(programs, support, dist_info(root))


def after_repair(
    wheel: Path, runtimes: list[Runtime], patchelf: str, *, keep_folders: bool = False
) -> None:
    """Add what auditwheel could not resolve, and drop this machine's folders from search paths."""
    if sys.platform != "linux":
        return
    with edited(wheel) as root:
        support = root / support_name(wheel)
        for path in filter(is_elf, files_of(root)):
            if not keep_folders:
                _keep_only_relative_paths(patchelf, path)
        for runtime in runtimes:
            for alias in map(Path, runtime["aliases"]):
                _write(support / "aliases" / alias.name, alias.read_bytes())
            for program in contents.programs(root, support.name):
                _import_by_real_names(patchelf, program, runtime["links"])


def is_relative(entry: str) -> bool:
    """Tell whether an entry of a search path starts at the file's own folder."""
    return re.match(r"\$(ORIGIN|\{ORIGIN\})(/|$)", entry) is not None


def _add_loader(support: Path, runtimes: list[Runtime]) -> None:
    _write(support / "__init__.py", Path(__file__).with_name("loader.py").read_bytes())
    descriptions = []
    for runtime in runtimes:
        descriptions.append({key: runtime.get(key) for key in _KEYS_FOR_LOADER})
    _write(support / "libraries.json", json.dumps(descriptions, indent=2).encode())


def _add_runtimes(support: Path, info: Path, runtimes: list[Runtime]) -> None:
    requirements = []
    for runtime in runtimes:
        requirements += runtime["requirements"]
        for name, path in runtime["files"].items():
            _write(support / "lib" / name, Path(path).read_bytes())
        for name, path in runtime["licenses"].items():
            _write(info / "licenses" / name, Path(path).read_bytes())
    metadata = info / "METADATA"
    _write(metadata, text_files.with_requirements(metadata.read_bytes(), requirements))


def _first_init(root: Path, library: Path) -> Path:
    """Find the first of the wheel's files that Python runs on its way to a library."""
    packages = [folder for folder in reversed(library.parents) if root in folder.parents]
    if not packages:
        raise WheelError(
            f"{library.name} is in no package, so nothing can load its libraries first",
            'set `module-name = "PACKAGE.MODULE"` under [tool.maturin]',
        )
    for package in packages:  # one without an __init__.py is a namespace, and must stay one
        if (package / "__init__.py").exists():
            return package / "__init__.py"
    return packages[-1] / "__init__.py"


def _call_loader_from(init: Path, root: Path, support: str) -> None:
    source = init.read_bytes() if init.exists() else b""
    try:
        _write(init, text_files.call_first(source, f'__import__("{support}").load()'))
    except (SyntaxError, ValueError) as error:
        problem = f"{init.relative_to(root)} is not valid for this Python: {error}"
        raise WheelError(problem, "correct it") from None


def _put_behind_launcher(programs: list[Path], support: Path, info: Path) -> None:
    """Move each program into site-packages, behind an entry point.

    From the scripts folder, a program cannot know where site-packages and its libraries are.
    """
    source = "from . import launch\n"
    scripts = {}
    (support / "lib").mkdir(exist_ok=True)
    for index, program in enumerate(programs):
        shutil.move(program, support / "lib" / program.name)
        source += f"\n\ndef run_{index}():\n    return launch({program.name!r})\n"
        scripts[program.name.removesuffix(".exe")] = f"{support.name}.programs:run_{index}"
    _write(support / "programs.py", source.encode())
    if sys.platform == "win32":  # tell the launcher where delvewheel will put libraries
        distribution = info.name.partition("-")[0]
        _write(support / "vendored.txt", f"{distribution}.libs".encode())
    entry_points = info / "entry_points.txt"
    text = entry_points.read_text("utf-8") if entry_points.exists() else ""
    _write(entry_points, text_files.with_scripts(text, scripts).encode())


def _keep_only_relative_paths(patchelf: str, path: Path) -> None:
    # For a static program the question fails, and the empty answer is right.
    search_path = commands.ask([patchelf, "--print-rpath", str(path)]).rstrip("\n")
    relative = ":".join(filter(is_relative, search_path.split(":")))
    if relative == search_path:
        return
    if relative:
        _patch(patchelf, path, "--force-rpath", "--set-rpath", relative)
    else:
        _patch(patchelf, path, "--remove-rpath")


def _import_by_real_names(patchelf: str, program: Path, links: dict[str, str]) -> None:
    """Replace each import of a link. A program's loader needs a file, and a wheel has no links."""
    for name in commands.ask([patchelf, "--print-needed", str(program)]).split():
        if name in links:
            _patch(patchelf, program, "--replace-needed", name, links[name])


def _patch(patchelf: str, path: Path, *arguments: str) -> None:
    status, output = commands.run([patchelf, *arguments, str(path)])
    if status != 0:
        raise WheelError(
            f"patchelf cannot change {path.name}: {output}", "link it without an rpath"
        )


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
