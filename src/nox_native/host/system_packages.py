"""Ask this machine's package manager what it has installed."""

from __future__ import annotations

import functools

from nox_native.base import processes
from nox_native.host import programs

# For each manager: a command that prints one word for each package.
_QUESTIONS = {
    "apt": ("dpkg-query", "--show", "--showformat=${db:Status-Status} "),
    "dnf": ("rpm", "--query", "--queryformat=installed "),
}
_INSTALLED = "installed"


def are_installed(packages: dict[str, str]) -> bool:
    """Tell whether one of the managers has all of the packages that are named for it."""
    return any(_has(manager, packages[manager]) for manager in _QUESTIONS.keys() & packages)


@functools.cache
def _has(manager: str, names: str) -> bool:
    name, *options = _QUESTIONS[manager]
    program = programs.find(name)
    if program is None:
        return False
    answer = processes.capture([program, *options, *names.split()])
    return answer.ok and set(answer.output.split()) == {_INSTALLED}
