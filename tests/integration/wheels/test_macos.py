"""What a macOS wheel is made from, checked against Microsoft's real library. delocate cannot run here."""

import json
import sys
from pathlib import Path

import pytest
from support import run

from nox_native.host import platforms
from nox_native.plan.plans import Request
from nox_native.project.discovery import find_project
from nox_native.project.selection import Selection
from nox_native.run import pipeline, provisioning
from nox_native.wheels import macos, portable, runtimes

pytestmark = pytest.mark.usefixtures("real_tools")


@pytest.mark.slow
def test_onnx_runtime_is_bundled_under_the_name_that_programs_ask_for(project, tmp_path):
    project.crate("ort", folder="ort", main=None, version="2.0.0-rc.15")
    project.crate(more='[dependencies]\nort = { path = "ort" }\n')
    project.configure('platforms = ["linux-x86_64", "macos-arm64"]')
    selection = Selection(("--target=aarch64-apple-darwin",))
    plan = pipeline.plan_and_lock(Request(find_project(project.root), selection))
    provisioning.install_missing(plan.tools, plan.project)
    tool = plan.tool("onnxruntime")
    plan.machine.platform = platforms.MACOS

    bundled = runtimes.describe(plan, tool, True, [], "", tmp_path)
    assert list(bundled["files"]) == bundled["libraries"] == ["libonnxruntime.1.dylib"]
    assert bundled["variables"] == {"ORT_DYLIB_PATH": "libonnxruntime.1.dylib"}
    assert macos.oldest_system(map(Path, bundled["files"].values())) == "14.0"
    in_makers_wheel = runtimes.describe(plan, tool, False, [], "", tmp_path)
    assert in_makers_wheel["libraries"] == ["libonnxruntime.1.29.0.dylib"]


def test_the_repair_step_restores_what_the_shell_dropped(tmp_path):
    (tmp_path / "portable").symlink_to(portable.__path__[0])
    settings = {
        "repair": ["sh", "-c", 'printf %s "$DYLD_LIBRARY_PATH"'],
        "hosts_python": sys.executable,
        "repair_variables": {"DYLD_LIBRARY_PATH": "/my tools/lib"},
    }
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    (tmp_path / "__main__.py").write_text("from portable.steps import main\nmain()")
    assert run([sys.executable, "-B", tmp_path, "repair", "a.whl", "out"]).stdout == "/my tools/lib"
