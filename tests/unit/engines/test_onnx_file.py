import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper

from nox_native.base.errors import NoxNativeError
from nox_native.engines.onnx_file import external_data, weight_files

PLACES = ("initializer", "constant", "subgraph", "function", "sparse")
TENSORS = st.lists(
    st.tuples(
        st.sampled_from(PLACES),
        st.sampled_from(["w", "d/é.bin"]),
        st.integers(0, 2**40),
        st.integers(1, 2**33),
    )
)


def model(tensors):
    """Written by the onnx package, with an external tensor in each given place."""
    graph, functions = (
        helper.make_graph([], "g", [], [], [helper.make_tensor("inline", 1, [1], [1.0])]),
        [],
    )
    for place, name, offset, length in tensors:
        tensor = TensorProto(data_location=TensorProto.EXTERNAL)
        for key, value in {"location": name, "offset": offset, "length": length}.items():
            tensor.external_data.add(key=key, value=str(value))
        constant = helper.make_node("Constant", [], ["c"], value=tensor, scale=0.5)
        if place == "initializer":
            graph.initializer.append(tensor)
        elif place == "sparse":
            graph.sparse_initializer.add(values=tensor)
        elif place == "function":
            functions.append(helper.make_function("d", "f", [], [], [constant], []))
        else:
            branch = helper.make_node(
                "If", [], [], then_branch=helper.make_graph([constant], "b", [], [])
            )
            graph.node.append(constant if place == "constant" else branch)
    return helper.make_model(graph, functions=functions).SerializeToString()


@given(TENSORS)
def test_every_external_tensor_is_found(tensors):
    ends = {
        name: max(each[2] + each[3] for each in tensors if each[1] == name)
        for _, name, _, _ in tensors
    }
    assert external_data(model(tensors)) == ends


@given(TENSORS, st.data())
def test_damage_is_a_value_error_and_nothing_else(tensors, data):
    whole = model(tensors)
    at = data.draw(st.integers(0, len(whole)))
    try:
        found = external_data(
            whole[:at]
            + data.draw(st.binary(max_size=3))
            + whole[at + data.draw(st.integers(0, 9)) :]
        )
    except ValueError as error:
        assert str(error)
    else:
        assert all(found)


@pytest.mark.parametrize(
    ("content", "weights", "says"),
    [
        (b"", None, "is empty"),
        (b"<html>Not found</html>", None, "is not an ONNX model"),
        (b"\x08\x08", None, "has no graph"),
        (model([("initializer", "w", 4, 4)]), None, "which is missing"),
        (
            model([("initializer", "w", 4, 4)]),
            b"1234567",
            "needs 8 bytes of weights from .*, which has 7",
        ),
    ],
)
def test_an_unusable_model_is_refused(tmp_path, content, weights, says):
    (tmp_path / "net.onnx").write_bytes(content)
    if weights:
        (tmp_path / "w").write_bytes(weights)
    with pytest.raises(NoxNativeError, match=says):
        weight_files(tmp_path / "net.onnx")
