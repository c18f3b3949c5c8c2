import json
from pathlib import Path

import numpy
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import program, run


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """Call it to install, or replace, a stand-in for NVIDIA's driver. Nothing else in these tests is faked."""
    folder = tmp_path / "driver"

    def install(version="580.65.06", cuda=13, name="RTX 4070", sm=89, count=1, lists=1, memory=1):
        values = {
            "version": version,
            "cuda": cuda,
            "name": name,
            "sm": sm,
            "count": count,
            "lists": lists,
        }
        values |= {"memory": memory, "user_file": str(folder / "user")}
        folder.mkdir(exist_ok=True)
        defines = [f"-D{key.upper()}={json.dumps(value)}" for key, value in values.items()]
        source = Path(__file__).with_name("stand_in_driver.c")
        run(
            [
                program("cc"),
                "-shared",
                "-fPIC",
                *defines,
                source,
                "-o",
                folder / "libnvidia-ml.so.1",
            ]
        )
        monkeypatch.setenv("LD_LIBRARY_PATH", str(folder))
        return folder

    return install


@pytest.fixture
def uses_trtx(project, real_tools):
    """The project, with a feature `gpu` that reaches a small crate called trtx: real tools, and nothing to compile."""
    features = '[features]\nv_1_6 = []\nv_1_7 = ["v_1_6"]\nmock = []\n'
    project.crate("trtx", features, folder="trtx", main=None, version="0.8.1")
    project.crate(
        more='[features]\ngpu = ["dep:trtx"]\n'
        '[dependencies]\ntrtx = { path = "trtx", optional = true, features = ["v_1_6"] }\n'
        '[workspace]\nexclude = ["trtx"]\n'
    )
    project.configure("")
    return project


@pytest.fixture
def network():
    """Call it to save a small convolutional classifier, whose input is `image`."""

    def save(path, *, batch=1, activation="Relu", seed=0, weights=None, head="Conv"):
        random = numpy.random.default_rng(seed)
        shapes = {
            "first": (8, 3, 3, 3),
            "second": (16, 8, 3, 3),
            "last": (10, 16, 1, 1) if head == "Conv" else (14, 10),
        }
        nodes = [
            helper.make_node("Conv", ["image", "first"], ["a"], pads=[1, 1, 1, 1]),
            helper.make_node(activation, ["a"], ["b"]),
            helper.make_node("MaxPool", ["b"], ["c"], kernel_shape=[2, 2], strides=[2, 2]),
            helper.make_node("Conv", ["c", "second"], ["d"]),
            helper.make_node(head, ["d", "last"], ["e"]),
            helper.make_node("GlobalAveragePool", ["e"], ["f"]),
            helper.make_node("Flatten", ["f"], ["scores"]),
        ]
        graph = helper.make_graph(
            nodes,
            "classifier",
            [helper.make_tensor_value_info("image", TensorProto.FLOAT, [batch, 3, 32, 32])],
            [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [batch, None])],
            [
                numpy_helper.from_array(random.random(shape, "float32"), name)
                for name, shape in shapes.items()
            ],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        path.parent.mkdir(parents=True, exist_ok=True)
        if weights:
            (path.parent / weights).unlink(missing_ok=True)
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(path.parent)
            onnx.save(
                model, path, save_as_external_data=bool(weights), location=weights, size_threshold=0
            )
        return path

    return save
