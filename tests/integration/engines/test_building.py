"""`engines`, with NVIDIA's real builder."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import onnx
import pytest
from onnx import TensorProto, helper


@pytest.fixture
def app(project, real_tools, network):
    """No Rust, and one model."""
    project.configure("")
    network(project.root / "net.onnx")
    return project


def manifest(engine):
    return json.loads(engine.with_name(engine.name + ".json").read_text())


def start(project, *arguments):
    command = [sys.executable, "-m", "nox", "-s", "engines", "--", *arguments]
    return subprocess.Popen(
        command, cwd=project.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


@pytest.mark.parametrize("release", ["1.6", "1.7"])
def test_a_convolutional_network_builds_for_turing_and_for_the_default_targets(app, release):
    app.configure(f'[tools]\ntensorrt-rtx = "{release}"\n')
    app.nox("engines", "net.onnx")
    app.nox("engines", "net.onnx", "--sm", "7.5", "--out", "turing")
    default, turing = app.root / "net.engine", app.root / "turing/net.engine"
    for engine, sm in ((default, []), (turing, [75])):
        about = manifest(engine)
        assert about["inputs"]["tensorrt-rtx"].startswith(release)
        assert (about["version"], about["inputs"]["sm"], about["portable"]) == (1, sm, True)
        assert about["sha256"] == hashlib.sha256(engine.read_bytes()).hexdigest()
        assert about["size"] == engine.stat().st_size > (app.root / "net.onnx").stat().st_size
    assert default.read_bytes() != turing.read_bytes()
    assert not list(
        Path(os.environ["NOX_NATIVE_HOME"]).glob("tools/tensorrt-rtx-*/python/*/*/__pycache__")
    )


@pytest.mark.slow
def test_the_release_is_the_one_that_the_features_load(uses_trtx, network):
    network(uses_trtx.root / "net.onnx")
    assert "tensorrt-rtx 1.6.1.120" in uses_trtx.nox("engines", "net.onnx").stderr
    assert (
        "tensorrt-rtx 1.7.1.116"
        in uses_trtx.nox("engines", "net.onnx", "-F", "gpu,trtx/v_1_7").stderr
    )
    cargo = uses_trtx.root / "Cargo.toml"
    cargo.write_text(
        cargo.read_text().replace("[features]", '[features]\nnewer = ["gpu", "trtx/v_1_7"]')
    )
    assert "name the features" in uses_trtx.nox("engines", "net.onnx", code=1).stderr


def test_only_changed_inputs_rebuild_and_a_current_engine_needs_no_tensorrt(app, network, tmp_path):
    model, engine = network(app.root / "net.onnx", weights="net.data"), app.root / "net.engine"
    app.nox("engines", "net.onnx")
    before = engine.stat().st_mtime_ns
    os.utime(model)
    nothing_installed = {"NOX_NATIVE_HOME": tmp_path / "empty", "NOX_NATIVE_OFFLINE": 1}
    assert "up to date" in app.nox("engines", "net.onnx", env=nothing_installed).stdout
    assert engine.stat().st_mtime_ns == before

    graph, old = model.read_bytes(), engine.read_bytes()
    network(model, weights="net.data", seed=1)
    assert model.read_bytes() == graph
    assert "built" in app.nox("engines", "net.onnx").stdout
    assert engine.read_bytes() != old


def test_listed_models_build_with_their_shapes_and_one_failure_stops_no_other(app, network):
    network(app.root / "models/any batch é.onnx", batch="n")
    app.write("broken.onnx", "version https://git-lfs.example/spec/v1\n")
    app.configure(
        '[[engine]]\nmodel = "broken.onnx"\n'
        '[[engine]]\nmodel = "models/any batch é.onnx"\nsm = [89, 75]\nout = "built"\n'
        'shapes = { image = "1x3x32x32:2x3x32x32:8x3x32x32" }\n'
    )
    assert "broken.onnx is not an ONNX model" in app.nox("engines", code=1).stderr
    inputs = manifest(app.root / "built/any batch é.engine")["inputs"]
    assert (inputs["sm"], [shape[0] for shape in inputs["shapes"]["image"]]) == (
        [75, 89],
        [1, 2, 8],
    )
    assert "up to date" in app.nox("engines", "models/any batch é.onnx").stdout


def test_an_input_that_holds_a_shape_takes_its_values(app):
    inputs = [("data", TensorProto.FLOAT, [24]), ("shape", TensorProto.INT64, [2])]
    graph = helper.make_graph(
        [helper.make_node("Reshape", ["data", "shape"], ["out"])],
        "reshape",
        [helper.make_tensor_value_info(*each) for each in inputs],
        [helper.make_tensor_value_info("out", TensorProto.FLOAT, [None, None])],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), app.root / "net.onnx"
    )
    app.nox("engines", "net.onnx", "--shape", "shape=4x6")
    assert (app.root / "net.engine").stat().st_size


def test_bad_input_gets_a_clear_error_and_the_good_engine_stays(app, network):
    model = app.root / "net.onnx"
    app.nox("engines", "net.onnx")
    kept = {path: path.read_bytes() for path in app.root.glob("net.engine*")}

    def refused(*arguments):
        said = app.nox("engines", "net.onnx", *arguments, code=1).stderr
        assert "fix: " in said
        assert {path: path.read_bytes() for path in app.root.glob("*net.engine*")} == kept
        return said

    assert "has no target 90, only 75, 80, 86" in refused("--sm", "90")
    assert "has no input `picture`, only `image` (1x3x32x32)" in refused(
        "--shape", "picture=1x3x32x32"
    )
    assert "gave no answer within 0.01 s" in refused("--force", "--timeout", "0.01")
    model.write_bytes(model.read_bytes()[:2000])
    assert "is corrupt: it is cut short" in refused()
    network(model, activation="Frobnicate")
    assert "the operator Frobnicate is not supported" in refused()
    network(model, head="MatMul")
    assert "FP32 GEMM is not supported\n  fix: convert the model to FP16" in refused("--sm", "75")
    network(model, batch="n")
    assert "has none for `image` (?x3x32x32)" in refused()
    assert "which 1x4x32x32 does not fit" in refused("--shape", "image=1x4x32x32")


def test_a_crashed_builder_leaves_nothing_behind(app):
    with start(app, "net.onnx") as session:
        assert any(line.startswith("building ") for line in session.stdout)
        children = Path(f"/proc/{session.pid}/task/{session.pid}/children")
        while not (builder := children.read_text()):
            assert session.poll() is None
            time.sleep(0.002)
        os.kill(int(builder), signal.SIGSEGV)
        assert "crashed (signal 11)" in session.stdout.read()
    assert session.returncode == 1
    assert not list(app.root.glob("*engine*"))


def test_two_sessions_at_once_build_once(app):
    with start(app, "net.onnx") as first, start(app, "net.onnx") as second:
        said = first.stdout.read() + second.stdout.read()
    assert (first.returncode, second.returncode) == (0, 0)
    assert (said.count("building "), said.count("is up to date")) == (1, 1)


def test_it_warns_when_the_targets_leave_out_the_local_gpu(app, driver):
    driver(name="RTX 2070", sm=75)
    said = app.nox("engines", "net.onnx").stderr
    assert (
        "the default targets of net.engine leave out this machine's RTX 2070 (sm 75): pass --sm 75,80,"
        in said
    )
    assert "leave out" not in app.nox("engines", "net.onnx", "--sm", "75").stderr


@pytest.mark.wine
def test_the_windows_builder_works(app, wine, network):
    network(app.root / "modèles 模型/net.onnx", weights="net.data")
    arguments = ("engines", "modèles 模型/net.onnx", "--sm", "75", "--out", ".")
    wine.nox(*arguments, cwd=app.root)
    assert manifest(app.root / "net.engine")["inputs"]["platform"] == "windows-x86_64"
    assert "up to date" in wine.nox(*arguments, cwd=app.root).stdout
