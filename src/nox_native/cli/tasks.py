"""A user's own nox session, whose commands run in the toolchain."""

from __future__ import annotations

import contextlib
import functools
import logging
import os
import shlex
from collections.abc import Callable, Mapping
from typing import Any

import nox

from nox_native.base import report
from nox_native.base.errors import NoxNativeError
from nox_native.cli import sessions
from nox_native.env.edits import Changes
from nox_native.host import programs
from nox_native.project import exec_line
from nox_native.project.selection import Selection
from nox_native.run import cache, failures, launch
from nox_native.run.environment import Environment

_ASK_FOR_A_VENV = {"python", "py", "venv_backend", "venv_params", "reuse_venv"}


def register(function: Callable[..., object], selection: Selection, options: dict[str, Any]) -> Any:
    """Add a session. `options` are those of `nox.session`."""

    @functools.wraps(function)  # this also keeps what `nox.parametrize` has noted
    def task(session: nox.Session, *arguments: object, **parameters: object) -> None:
        try:
            function(ToolchainSession(session, selection), *arguments, **parameters)
        except NoxNativeError as error:
            if os.environ.get("NOX_NATIVE_DEBUG"):
                raise
            session.error(str(error))

    if _ASK_FOR_A_VENV.isdisjoint(options):
        options = {**options, "python": False}
    sessions.hide_search_for_uv()
    return nox.session(**options)(task)


class ToolchainSession(nox.Session):
    __slots__ = ("_environment", "_folder", "_ours", "_selection")

    def __init__(self, session: nox.Session, selection: Selection) -> None:
        super().__init__(session._runner)
        self._folder = os.getcwd()
        self._selection = selection
        self._environment = cache.prepare(self._folder, selection)
        self._ours = self._environment.changes()
        self.env.update(self._ours)  # for `session.install`, which may build the project

    def run(self, *words: Any, **options: Any) -> Any:
        if self._runner.global_config.install_only or not _is_command(words):
            return super().run(*words, **options)
        command = [os.fspath(word) for word in words]
        environment = self._environment_for(command)
        env = self._variables(environment, options.pop("env", None) or {})
        if options.pop("log", True):
            self.log(shlex.join(command))
        codes = tuple(options.pop("success_codes", None) or (0,))
        options.pop("external", None)
        result: str | bool = True
        if options in ({}, {"silent": False}):  # nox knows the others, such as `stdout`
            code, _ = launch.run(environment, command, extra_env=env, success_codes=codes)
        else:
            code, result = self._run_through_nox(environment, command, env, options)
            if code not in codes and isinstance(result, str):  # a silent command's output
                report.say(result)
                failures.explain(result)
        if code not in codes:
            logging.getLogger("nox").error(f"{command[0]} failed with exit code {code}")
            raise nox.command.CommandFailed(f"exit code {code}")
        return result

    def _environment_for(self, command: list[str]) -> Environment:
        """Add the tools for what the command itself asks cargo for, as `exec` does."""
        if os.getcwd() != self._folder:
            return self._environment  # its flags may be about another project
        selection, guess, _ = exec_line.parse(["--", *command])
        tools = exec_line.tools_to_add(command)
        if not (selection.flags or guess or tools):
            return self._environment
        selection = selection.plus(*self._selection.flags)
        return cache.prepare(self._folder, selection, guess, tools)

    def _variables(self, environment: Environment, given: Mapping[str, str | None]) -> Changes:
        """Combine the toolchain's variables, the session's own, and those of one command."""
        sessions_own = dict(self.env.items() - self._ours.items())
        env = {**environment.changes(), **sessions_own, **given}
        folders = [*(self.bin_paths or ()), env.get("PATH") or ""]
        return {**env, "PATH": os.pathsep.join(folders)}

    def _run_through_nox(
        self, environment: Environment, command: list[str], env: Changes, options: dict[str, Any]
    ) -> tuple[int, Any]:
        """Return the exit code, and what nox returns."""
        program = programs.require(command[0], env["PATH"] or "")
        ending = _AnyExitCode()
        options = {**options, "env": env, "log": False, "external": True, "success_codes": ending}
        with contextlib.ExitStack() as stack:
            for held in launch.get_ready(environment, command):
                stack.callback(held.release)
            result = super().run(program, *command[1:], **options)
        return ending.code, result


class _AnyExitCode:
    """As `success_codes`, this makes nox return the output of a command that failed."""

    code = 0

    def __contains__(self, code: int) -> bool:
        self.code = code
        return True


def _is_command(words: tuple[object, ...]) -> bool:
    """nox itself refuses anything else, or calls it."""
    return bool(words) and all(isinstance(word, str | os.PathLike) for word in words)
