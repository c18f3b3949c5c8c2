"""Resolve the recipes' tested versions again, into toolchains/pins/. Run as `nox -s pins`.

A new pin counts as tested only once the test suite has passed with it.
"""

import sys
from pathlib import Path

from nox_native.base import report
from nox_native.host.platforms import PLATFORMS
from nox_native.model import lockfile, recipe_files
from nox_native.model.recipes import Recipe
from nox_native.model.requirements import PlatformRequirement, ToolSetting
from nox_native.project.discovery import find_project
from nox_native.run import provisioning
from nox_native.sources.errors import NotPublishedError


def refresh(recipe: Recipe) -> None:
    indexes = provisioning.indexes(find_project(Path(__file__).parents[1]))
    pins = []
    for version in recipe.tested:
        for source in recipe.sources:
            for name in source.platforms:
                requirement = PlatformRequirement(
                    recipe, (), ToolSetting(version), platform=PLATFORMS[name], source=source
                )
                try:
                    pins.append(indexes.newest(requirement))
                except NotPublishedError as error:
                    report.warn(error.message)
    lockfile.write(lockfile.pins_path(recipe.name), pins)


if __name__ == "__main__":
    for tool in sys.argv[1:] or recipe_files.shipped():
        refresh(recipe_files.shipped()[tool])
