"""cibuildwheel, with the toolchain added to each build's settings. Usage: PACKAGES ADDITIONS.json ARGUMENTS...

The additions are made once cibuildwheel has merged the user's files, overrides and variables. Its own CIBW_*
variables could not do that: `container-engine` cannot be added to, and `environment` goes through a shell's parser.
"""

from __future__ import annotations

import functools
import importlib
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NoReturn

_STEPS = "NOX_NATIVE_STEPS"
_WINDOWS = sys.platform == "win32"


@dataclass(frozen=True)
class Assignment:
    """What cibuildwheel takes for one entry of `environment`."""

    name: str
    change: Callable[[str], str]

    def evaluated_value(self, *, environment: Mapping[str, str], **_: object) -> str:
        return self.change(environment.get(self.name, ""))

    def __repr__(self) -> str:
        return f"{self.name}=<nox-native>"


def extended(options: Any, additions: dict[str, Any], usual_repair: str) -> Any:
    first, last, testing = _assignments(additions)
    environment = type(options.environment)([*first, *options.environment.assignments, *last])
    repair = (
        _step('repair "{wheel}" "{dest_dir}"')
        if options.repair_command == usual_repair
        else options.repair_command
    )
    repair = _group(repair) if repair else _step('keep "{wheel}" "{dest_dir}"')
    tests = [
        _step('try "{wheel}"'),
        *([_group(options.test_command)] if options.test_command else []),
    ]
    frontend, engine = options.build_frontend, options.container_engine
    if additions["locked_maturin"]:
        flag = "--no-isolation" if frontend.name.startswith("build") else "--no-build-isolation"
        frontend = replace(frontend, args=[*frontend.args, flag])
    if sys.platform == "linux":
        engine = replace(
            engine, create_args=(*engine.create_args, *map(mount, additions["mounts"]))
        )
    return replace(
        options,
        environment=environment,
        test_environment=type(environment)([*testing, *options.test_environment.assignments]),
        repair_command=" && ".join(
            [_step('before "{wheel}"'), repair, _step('after "{dest_dir}"')]
        ),
        test_command=" && ".join(tests),
        build_frontend=frontend,
        container_engine=engine,
        config_settings=_with_arguments(options.config_settings, additions["maturin_arguments"]),
    )


def mount(path: str) -> str:
    """Read-only and at the same path, so that every variable holds. The option's value is one line of CSV."""
    quoted = path.replace('"', '""')
    return f'--mount=type=bind,"source={quoted}","target={quoted}",readonly'


def _assignments(
    additions: dict[str, Any],
) -> tuple[list[Assignment], list[Assignment], list[Assignment]]:
    """What comes before the user's `environment`, so that theirs wins; what adds to it; and what tests go without."""

    def joined(separator: str, before: list[str], after: list[str]) -> Callable[[str], str]:
        return lambda value: separator.join(filter(None, [*before, value, *after]))

    def fixed(value: str) -> Callable[[str], str]:
        return lambda _: value

    def without_ours(value: str) -> str:
        return os.pathsep.join(
            each for each in value.split(os.pathsep) if not each.startswith(additions["store"])
        )

    first, testing = [Assignment(_STEPS, fixed(additions["steps"]))], []
    last = [Assignment("MATURIN_PEP517_ARGS", joined(" ", [], [additions["maturin_arguments"]]))]
    for action, name, values in additions["edits"]:
        if action == "path":
            last.append(Assignment(name, joined(os.pathsep, values, [])))
            testing.append(Assignment(name, without_ours))
        elif action == "clang":
            first += [Assignment(name, fixed(values[1]))] if values[1] else []
            last.append(Assignment(name, joined(" ", [], values[:1])))
        elif action != "unset":
            first.append(Assignment(name, fixed(values[0])))
            testing += (
                [Assignment(name, fixed(""))] if values[0].startswith(additions["store"]) else []
            )
    last.append(Assignment("PATH", joined(os.pathsep, [], [additions["rust"]])))
    return first, last, testing


def _with_arguments(settings: Mapping[str, Any], arguments: str) -> dict[str, Any]:
    """maturin ignores its variable when the front end gives it arguments."""
    ours = {
        key: value for key, value in settings.items() if key in ("build-args", "maturin.build-args")
    }
    more = {
        k: f"{v} {arguments}" if isinstance(v, str) else [*v, *shlex.split(arguments)]
        for k, v in ours.items()
    }
    return {**settings, **more}


def _step(words: str) -> str:
    return f'python -B "%{_STEPS}%" {words}' if _WINDOWS else f'python -B "${_STEPS}" {words}'


def _group(command: str) -> str:
    return command if _WINDOWS else f"(\n{command}\n)"


@functools.cache
def _require_engine(name: str) -> None:
    try:
        done = subprocess.run([name, "version"], capture_output=True, text=True, errors="replace")
    except OSError:
        _stop(
            f"Linux wheels are built in a container, and {name} is not installed",
            "install Docker or Podman",
        )
    if done.returncode:
        _stop(
            f"Linux wheels are built in a container, and {name} does not answer: {done.stderr.strip()}",
            "start it",
        )


def _stop(problem: str, fix: str) -> NoReturn:
    sys.exit(f"error: {problem}\n  fix: {fix}; or build for this machine alone with `nox -s wheel`")


def main() -> None:
    sys.path.insert(0, sys.argv.pop(1))
    with open(sys.argv.pop(1), encoding="utf-8") as file:
        additions = json.load(file)
    for action, name, _ in additions["edits"]:
        if action == "unset":
            os.environ.pop(name, None)
    try:
        options = importlib.import_module("cibuildwheel.options").Options
        selector = importlib.import_module("cibuildwheel.selector").BuildSelector
        compute, selects = options._compute_build_options, selector.__call__
    except (ImportError, AttributeError) as error:
        _stop(
            f"this version of cibuildwheel cannot be used ({error})",
            "remove `cibuildwheel` from [tools]",
        )

    def computed(self: Any, identifier: str | None) -> Any:
        result = compute(self, identifier)
        if identifier and self.platform == "linux":
            _require_engine(result.container_engine.name)
        return extended(
            result, additions, self.reader.default_platform_options.get("repair-wheel-command")
        )

    options._compute_build_options = computed
    selector.__call__ = lambda self, name: (
        name.endswith(additions["identifiers"]) and selects(self, name)
    )
    print(
        f"only *-{additions['identifiers']} is built here, since the toolchain is this machine's",
        file=sys.stderr,
    )
    sys.argv[0] = "cibuildwheel"
    importlib.import_module("cibuildwheel.__main__").main()


if __name__ == "__main__":
    main()
