"""Write to the files through which a step speaks to GitHub's runner."""

import os

from nox_native.base.errors import UsageError


def append(variable: str, text: str) -> None:
    if not os.environ.get(variable):
        raise UsageError(f"{variable} is not set", "run this in a step of GitHub Actions")
    with open(os.environ[variable], "a", encoding="utf-8", errors="replace", newline="\n") as file:
        file.write(text)


def set_outputs(values: dict[str, str]) -> None:
    delimiter = os.urandom(16).hex()  # random, so that no value can hold it
    for name, value in values.items():
        append("GITHUB_OUTPUT", f"{name}<<{delimiter}\n{value}\n{delimiter}\n")
