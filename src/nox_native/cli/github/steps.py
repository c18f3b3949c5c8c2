"""The steps of the action and the workflow. Each reads its inputs from variables, and exits.

They are Python, since a self-hosted Windows machine may have no bash.
"""

import os
import sys
from typing import NoReturn

from nox_native.base import processes
from nox_native.cli.main import Command


def name_caches() -> NoReturn:
    arguments = [f"--label={os.environ['LABEL']}", f"--nvidia={os.environ['NVIDIA']}"]
    sys.exit(Command("github.cache_keys", "write the inputs of the cache steps").call(arguments))


def run_session(name: str, *arguments: str) -> NoReturn:
    session = os.environ.get("SESSION_PREFIX", "") + name
    command = [sys.executable, "-P", "-m", "nox", "-s", session, "--", *arguments, *_features()]
    code, _ = processes.run_visibly(command, os.environ, keep_output=False)
    sys.exit(code)


def report_findings() -> NoReturn:
    sys.exit(Command("github.annotations", "report doctor's findings").call(_features()))


def _features() -> list[str]:
    features = os.environ.get("FEATURES")
    return [f"--features={features}"] if features else []
