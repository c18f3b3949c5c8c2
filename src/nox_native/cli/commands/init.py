"""Write a noxfile for the project in this folder. Nothing that exists is overwritten."""

from pathlib import Path

from nox_native.base import limits, report
from nox_native.base.files import write_in_project
from nox_native.base.toml_files import toml_value
from nox_native.cli import options
from nox_native.project import config, workspaces
from nox_native.run.project_files import add_to_gitignore

_NOXFILE = """\
import nox_native

nox_native.register()
"""
_LINES_TO_ADD = """\
    import nox_native
    nox_native.register(prefix="native-")
"""
_CONFIG_WITHOUT_RUST = """\
# With no Cargo.toml, every tool listed here is installed.
[tools]
# cmake = "default"
"""


def main(arguments: list[str]) -> int:
    options.plain_parser("init", __doc__).parse_args(arguments)
    root = Path.cwd()
    noxfile = root / "noxfile.py"
    next_step = "nox-native setup"  # which works whatever a noxfile of the user's registers
    if not noxfile.exists():
        write_in_project(root, noxfile, _NOXFILE)
        report.say(f"wrote {noxfile}")
        next_step = "nox -s setup"
    elif b"nox_native" not in limits.read_bytes(noxfile):
        report.say(f"{noxfile} exists. Add at its end:\n\n{_LINES_TO_ADD}")
    if not (root / "Cargo.toml").exists() and config.read_shared(root) is None:
        _write_config(root)
    if add_to_gitignore(root, root / ".gitignore", config.LOCAL_FILE):
        report.say(f"added {config.LOCAL_FILE} to .gitignore")
    report.say(f"next: {next_step}")
    return 0


def _write_config(root: Path) -> None:
    """Name the crate in a subfolder, if there is one."""
    path, below = root / config.FILE, workspaces.workspaces_below(root)
    if not below:
        write_in_project(root, path, _CONFIG_WITHOUT_RUST)
        report.say(f"wrote {path}")
        return
    first, *others = (f"manifest = {toml_value(folder)}\n" for folder in below)
    write_in_project(root, path, "# ".join([first, *others]))
    report.say(f"wrote {path}, which names the crate in {below[0]}")
    if others:
        report.say(f"to build {' or '.join(below[1:])} instead, change `manifest` there")
