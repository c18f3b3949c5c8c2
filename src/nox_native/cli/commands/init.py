"""Write a noxfile for the project in this folder. Nothing that exists is overwritten."""

from pathlib import Path

from nox_native.base import report
from nox_native.base.files import write_atomically
from nox_native.cli import options
from nox_native.project import config
from nox_native.run.plain_cargo import ignore

_NOXFILE = "import nox_native\n\nnox_native.register()\n"
_CONFIG = (
    '# With no Cargo.toml, every tool listed here is installed.\n[tools]\n# cmake = "default"\n'
)


def main(arguments: list[str]) -> int:
    options.parser("init", __doc__, selects=False).parse_args(arguments)
    root = Path.cwd()
    noxfile = root / "noxfile.py"
    if not noxfile.exists():
        write_atomically(noxfile, _NOXFILE)
        report.say(f"wrote {noxfile}")
    elif b"nox_native" not in noxfile.read_bytes():
        report.say(
            f'{noxfile} exists. Add at its end:\n\n    import nox_native\n    nox_native.register(prefix="native-")\n'
        )
    if not (root / "Cargo.toml").exists() and config.shared_table(root) is None:
        write_atomically(root / config.FILE, _CONFIG)
        report.say(f"wrote {root / config.FILE}")
    if ignore(root / ".gitignore", config.LOCAL_FILE):
        report.say(f"added {config.LOCAL_FILE} to .gitignore")
    report.say("next: nox -s setup")
    return 0
