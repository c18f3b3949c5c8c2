"""An upgrade must find each tool in the folder that a release gave it."""

import tomllib
from pathlib import Path

import pytest

from nox_native.base.records import replace
from nox_native.host.platforms import PLATFORMS
from nox_native.model import recipe_files
from nox_native.model.targets import Target
from nox_native.plan.resolve import builds_to_lock
from nox_native.project import config
from nox_native.store import locations

RELEASED = tomllib.loads((Path(__file__).parent / "data/released_folders.toml").read_text())


@pytest.mark.parametrize("platform", PLATFORMS)
def test_each_tested_pin_keeps_its_folder(platform):
    defaults, names = config.parse(), set()
    for name, package in recipe_files.shipped().items():
        native = defaults.need(name, "", PLATFORMS[platform])
        triples = [one.triple for one in PLATFORMS.values()] if package.is_compiler else []
        for need in (native, *(replace(native, target=Target(one)) for one in triples)):
            for build in builds_to_lock(need, defaults) if package.tested else ():
                pin = build.tested_pin()
                as_released = tuple(one for one in pin.archives if one.package != "rust-src")
                names.add(locations.locate(build, replace(pin, archives=as_released)).root.name)
    assert sorted(names) == RELEASED[platform]
