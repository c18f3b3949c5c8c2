"""Write nox-native.lock for every feature and platform. Versions that still fit stay, unless they are updated."""

from nox_native.base import report
from nox_native.base.errors import UsageError
from nox_native.base.toml_files import suggest
from nox_native.cli import options
from nox_native.model import lockfile
from nox_native.plan import pinning as locking
from nox_native.plan import planner as planning
from nox_native.project.selection import Selection


def main(arguments: list[str]) -> int:
    parser = options.parser("lock", __doc__, selects=False)
    parser.add_argument("tools", nargs="*", metavar="TOOL", help="choose this tool's version anew")
    parser.add_argument(
        "--update", action="store_true", help="with no TOOL, choose every version anew"
    )
    given = parser.parse_args(arguments)
    project = planning.find_project(Selection())
    known = project.shared.recipes
    for name in given.tools:
        if name not in known:
            raise UsageError(f"there is no tool called {name}", suggest(name, known))
    before = set(lockfile.read(project.lock_path) or ())
    cargo, _ = planning.find_cargo(project, Selection())
    after = set(locking.relock(project, cargo, given.tools or (known if given.update else ())))
    for sign, entries in (("-", before - after), ("+", after - before)):
        for name, version in sorted({(entry.name, entry.version) for entry in entries}):
            where = sorted(
                {
                    entry.platform
                    for entry in entries
                    if (entry.name, entry.version) == (name, version)
                }
            )
            report.say(f"{sign} {name} {version} ({', '.join(where)})")
    report.say(f"{project.lock_path} is up to date")
    return 0
