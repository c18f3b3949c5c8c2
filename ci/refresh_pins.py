"""Resolve each recipe's tested versions again and rewrite toolchains/pins/. Usage: refresh_pins.py [TOOL...]

A new pin counts as tested only once the test suite has passed with it.
"""

import sys

from nox_native.base import report
from nox_native.host.platforms import PLATFORMS
from nox_native.model import lockfile, recipes
from nox_native.model.lockfile import Want
from nox_native.plan.matching import Need
from nox_native.project.config import ToolSetting
from nox_native.sources.resolve import NotPublishedError, newest


def refresh(recipe: recipes.Recipe) -> None:
    entries = []
    for version in recipe.tested:
        need = Need(recipe, (), ToolSetting(version))
        for source in recipe.sources:
            for platform in source.platforms:
                try:
                    entries.append(newest(Want(need, PLATFORMS[platform], source)))
                except NotPublishedError as error:
                    report.warn(error.message)
    lockfile.write(lockfile.pins_path(recipe.name), entries)


if __name__ == "__main__":
    for name in sys.argv[1:] or recipes.shipped():
        refresh(recipes.shipped()[name])
