"""Resolve the recipes' tested versions again, into toolchains/pins/. Run as `nox -s pins`.

A new pin counts as tested only once the test suite has passed with it.
"""

import sys
from pathlib import Path

from nox_native.base import report
from nox_native.host.platforms import PLATFORMS
from nox_native.model import lockfile, recipe_files
from nox_native.model.needs import Build, ToolSetting
from nox_native.model.packages import Package
from nox_native.model.targets import Target
from nox_native.project.discovery import find_project
from nox_native.run import provisioning
from nox_native.sources.errors import NotPublishedError


def refresh(recipe: Package) -> None:
    indexes = provisioning.indexes(find_project(Path(__file__).parents[1]))
    pins = []
    for version in recipe.tested:
        for source in recipe.sources:
            for name in source.platforms:
                platform = PLATFORMS[name]
                target = Target(source.target or platform.triple)
                build = Build(recipe, target, platform, (), ToolSetting(version), source=source)
                try:
                    pins.append(indexes.newest(build))
                except NotPublishedError as error:
                    report.warn(error.message)
    lockfile.write(lockfile.pins_path(recipe.name), indexes.described(pins))


if __name__ == "__main__":
    for tool in sys.argv[1:] or recipe_files.shipped():
        refresh(recipe_files.shipped()[tool])
