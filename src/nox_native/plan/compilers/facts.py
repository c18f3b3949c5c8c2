"""What is known about compilers: `compilers.toml`, and how a target's programs are named."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

from nox_native.base.toml_files import read_shipped_toml
from nox_native.host.platforms import Platform
from nox_native.model.recipes import GCC, Recipe
from nox_native.project.config import Config
from nox_native.project.discovery import Project


def listed(key: str) -> list[str]:
    names: list[str] = _read()[key]
    return names


def variable(role: str) -> str:
    name: str = _read()["variables"][role]
    return name


def for_target(name: str, triple: str) -> str:
    """Spell a variable so that only build scripts for one target take it."""
    return f"{name}_{triple.replace('-', '_')}"


def spellings(name: str, triple: str, host: Platform) -> list[str]:
    """List the spellings of a variable that are meant for a target, strongest first."""
    limited = [f"{name}_{triple}", for_target(name, triple)]
    return [*limited, *([f"HOST_{name}", name] if triple == host.triple else [f"TARGET_{name}"])]


def usual_prefix(triple: str) -> str:
    """Return what distributions put before a program's name, as in aarch64-linux-gnu-gcc."""
    return f"{triple.replace('-unknown-', '-')}-"


def is_needed_by(project: Project, config: Config) -> bool:
    """Tell whether a project compiles or links anything, as far as we can know."""
    tools = {*config.tools, *config.catalogue}
    has_build_system = not tools.isdisjoint((GCC, *listed("build-systems")))
    return bool(project.manifest) or config.hermetic or has_build_system or config.builds_tools


def recipe_for(triple: str, host: Platform, config: Config) -> Recipe | None:
    """Find our compiler for a target, if we have one."""
    target = "" if triple == host.triple else triple
    for recipe in config.recipes.values():
        if recipe.is_compiler and recipe.sources_for(host, target):
            return recipe
    return None


@functools.cache
def _read() -> dict[str, Any]:
    return read_shipped_toml(Path(__file__).with_name("compilers.toml"))
