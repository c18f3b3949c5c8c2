"""Resolve the recipes' tested versions again, into toolchains/pins/. Run as `nox -s pins`.

A new pin counts as tested only once the test suite has passed with it.
"""

import itertools
import sys
from pathlib import Path

from nox_native.base import report
from nox_native.host.platforms import PLATFORMS
from nox_native.model import lockfile, recipe_files
from nox_native.model.needs import Need, ToolSetting
from nox_native.model.packages import OLDEST_GLIBC, RUST_SERVER, Package
from nox_native.model.targets import Target
from nox_native.project.discovery import find_project
from nox_native.run import provisioning
from nox_native.sources.errors import NotPublishedError


def refresh(recipe: Package) -> None:
    indexes = provisioning.indexes(find_project(Path(__file__).parents[1]))
    pins = []
    for version, source in itertools.product(recipe.tested, recipe.sources):
        glibcs = ("", OLDEST_GLIBC) if source.has_glibc else ("",)
        for platform, glibc in itertools.product(
            map(PLATFORMS.__getitem__, source.platforms), glibcs
        ):
            setting = ToolSetting(version, glibc=glibc)
            need = Need(recipe, Target.native(platform), platform, (), setting)
            try:
                pins.append(indexes.newest(need.from_source(source)))
            except NotPublishedError as error:
                report.warn(error.message)
    # Many networks block Rust's own server, so its builds are pinned only for lack of another.
    served = {pin.platform for pin in pins if pin.source != RUST_SERVER}
    pins = [pin for pin in pins if pin.source != RUST_SERVER or pin.platform not in served]
    lockfile.write(lockfile.pins_path(recipe.name), indexes.described(pins))


if __name__ == "__main__":
    for tool in sys.argv[1:] or recipe_files.shipped():
        refresh(recipe_files.shipped()[tool])
