"""Write nox-native.lock for every feature and platform. Versions that still fit stay."""

from nox_native.base import report
from nox_native.base.errors import UsageError
from nox_native.base.toml_files import suggest
from nox_native.cli import here, options
from nox_native.model.lockfile import LockedTool
from nox_native.run import pipeline


def main(arguments: list[str]) -> int:
    parser = options.plain_parser("lock", __doc__)
    parser.add_argument("tools", nargs="*", metavar="TOOL", help="choose this tool's version anew")
    parser.add_argument(
        "--update", action="store_true", help="with no TOOL, choose every version anew"
    )
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        help="from now on, cover builds for this target too",
    )
    given = parser.parse_args(arguments)
    project = here.project()
    names = list(project.shared_config.packages)
    for name in given.tools:
        if name not in names:
            raise UsageError(f"there is no tool called {name}", suggest(name, names))

    renew = given.tools
    if given.update and not renew:
        renew = names
    update = pipeline.relock(project, renew, given.target)
    before, after = set(update.before or ()), set(update.after)
    _report_changes("-", before - after)
    _report_changes("+", after - before)
    but = f", but for what cannot be had: {', '.join(update.left_out)}" if update.left_out else ""
    report.say(f"{project.lock_path} is up to date{but}")
    return 0


def _report_changes(sign: str, tools: set[LockedTool]) -> None:
    platforms: dict[tuple[str, str], set[str]] = {}
    for tool in tools:
        platforms.setdefault((tool.name, tool.version), set()).add(tool.platform)
    for name, version in sorted(platforms):
        report.say(f"{sign} {name} {version} ({', '.join(sorted(platforms[name, version]))})")
