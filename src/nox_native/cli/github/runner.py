"""The files through which a step speaks to GitHub's runner."""

import os

from nox_native.base.errors import UsageError


def append(variable: str, text: str) -> None:
    if not os.environ.get(variable):
        raise UsageError(f"{variable} is not set", "run this in a step of GitHub Actions")
    with open(os.environ[variable], "a", encoding="utf-8", errors="replace", newline="\n") as file:
        file.write(text)


def set_outputs(values: dict[str, str]) -> None:
    end = os.urandom(16).hex()
    append(
        "GITHUB_OUTPUT",
        "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in values.items()),
    )
