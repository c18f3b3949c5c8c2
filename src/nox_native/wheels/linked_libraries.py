"""Give a wheel what must go with the libraries in it: their data, licences and an SBOM."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

from packaging.utils import parse_wheel_filename

from nox_native.base import report
from nox_native.bundle import library_data, licenses, sbom
from nox_native.bundle.library_data import Data
from nox_native.bundle.origins import Origin, Packages
from nox_native.bundle.store_paths import StorePaths
from nox_native.model.tool import Tool
from nox_native.plan.plans import Plan
from nox_native.store import library_records
from nox_native.wheels.portable import wheel_file
from nox_native.wheels.portable.fitting import Runtime

_BUNDLED = ("*.libs/*", "**/.dylibs/*", "*.dylibs/*")
_HASH_FROM_REPAIR = re.compile(r"-[0-9a-f]{8,}$")
_SBOM = "sboms/nox-native.cdx.json"


def data_runtime(plan: Plan) -> Runtime | None:
    """Have the wheel's loader set the variables for the data that `finish` may add."""
    variables = {
        one.variable: list(one.places) for one in _data(plan) if one.source and not one.is_plugins
    }
    if not variables:
        return None
    return Runtime(
        label="the libraries' data",
        bundled=True,
        requirements=[],
        needs=[],
        any_release=False,
        folders=[],
        libraries=[],
        variables={},
        imported_by_plugin=[],
        links={},
        names=[],
        files={},
        licenses={},
        aliases=[],
        data=variables,
    )


def finish(plan: Plan, wheel: Path, runtimes: list[Runtime]) -> None:
    """Add those, and take the toolchain directory's paths out of every binary."""
    tools = _linked_tools(plan)
    bundled_labels = [runtime["label"] for runtime in runtimes if runtime["files"]]
    bundled = [tool for tool in plan.tools if tool.label in bundled_labels]
    if not (tools or bundled):
        return
    store_paths = StorePaths(plan.tools, plan.host.system)
    with wheel_file.edited(wheel) as root:
        for path in filter(wheel_file.is_native, wheel_file.files_of(root)):
            store_paths.remove_from(path)
        packages = Packages(plan.tools)
        stems = {
            _HASH_FROM_REPAIR.sub("", library_records.stem_of(path.name))
            for pattern in _BUNDLED
            for path in root.glob(pattern)
        }
        for tool in tools:
            packages.note_libraries(tool, stems)
        for runtime in runtimes:
            for source in runtime["files"].values():
                packages.note_file(Path(source))
        for data in _data(plan):
            if data.is_needed_by(packages.names):
                _add_data(data, root / wheel_file.support_name(wheel), packages, store_paths)
        if origins := packages.origins():
            _add_papers(origins, wheel, wheel_file.dist_info(root))


def _linked_tools(plan: Plan) -> list[Tool]:
    tools = [tool for tool in plan.tools if tool.locked and plan.runs_here(tool)]
    return [tool for tool in tools if tool.package.is_library or tool.is_users_conda_tool]


def _data(plan: Plan) -> list[Data]:
    return library_data.of_tools(_linked_tools(plan))


def _add_data(data: Data, support: Path, packages: Packages, store_paths: StorePaths) -> None:
    files = data.files()
    if data.is_plugins:  # they import libraries by the names that the repair has changed
        if any(map(wheel_file.is_native, files.values())):
            report.warn(f"a wheel cannot hold the plugins in {data.places[0]}; a bundle can")
        return
    for place, source in files.items():
        (support / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, support / place)
        store_paths.remove_from_copy(support / place, source)
        packages.note_file(source)


def _add_papers(origins: list[Origin], wheel: Path, dist_info: Path) -> None:
    licenses.write(origins, dist_info / "licenses")
    licenses.point_out(origins)
    name, version, *_ = parse_wheel_filename(wheel.name)
    (dist_info / _SBOM).parent.mkdir(exist_ok=True)
    (dist_info / _SBOM).write_bytes(sbom.document(Origin(name, str(version)), origins).encode())
