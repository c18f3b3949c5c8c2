"""Build one engine with NVIDIA's bindings. Runs in a child process: see `isolated`."""

import importlib
import os
import sys
from typing import Any

_CURRENT_GPU = 1  # ComputeCapability.CURRENT
_ANY_SIZE = -1


class _RefusedError(Exception):
    """The model or the request cannot be built."""

    def __init__(self, problem: str, detail: str) -> None:
        super().__init__(detail)
        self.problem = problem
        self.detail = detail


def main(request: dict[str, Any]) -> dict[str, str]:
    """Write the engine to `request["engine"]`. Returns {}, or a `problem` and its `detail`."""
    sys.dont_write_bytecode = True  # leave the tool's folder as it was installed
    sys.path.insert(0, request["bindings"])
    # Block NVIDIA's own loader package. A copy from pip would load its libraries before ours.
    sys.modules["tensorrt_rtx_libs"] = None  # type: ignore[assignment]
    try:
        trt = importlib.import_module("tensorrt_rtx_bindings")
    except (ImportError, OSError) as error:
        return {"problem": "load", "detail": str(error)}
    try:
        _build(trt, request)
    except _RefusedError as refused:
        return {"problem": refused.problem, "detail": refused.detail}
    except OSError as error:
        return {"problem": "write", "detail": error.strerror or str(error)}
    except (RuntimeError, ValueError, TypeError) as error:
        return {"problem": "build", "detail": str(error)}
    return {}


def _build(trt: Any, request: dict[str, Any]) -> None:
    logger = trt.Logger(trt.Logger.WARNING)
    builder = trt.Builder(logger)
    config = builder.create_builder_config()
    _set_targets(trt, config, request)
    network = builder.create_network(0)
    parser = trt.OnnxParser(network, logger)
    # On Windows the parser cannot open a path that is not ASCII. So it gets the model as bytes,
    # and finds the weight files from the current folder.
    os.chdir(os.path.dirname(request["model"]))
    with open(request["model"], "rb") as file:
        model = file.read()
    if not parser.parse(model, "./model.onnx"):
        errors = [parser.get_error(index) for index in range(parser.num_errors)]
        messages = dict.fromkeys(_describe_parse_error(error) for error in errors)
        raise _RefusedError("parse", "; ".join(messages))
    inputs = [network.get_input(index) for index in range(network.num_inputs)]
    _set_shapes(builder, config, inputs, request["shapes"])
    engine = builder.build_serialized_network(network, config)
    if engine is None or not engine.nbytes:
        raise _RefusedError("build", "")
    with open(request["engine"], "wb") as target:
        target.write(engine)
        target.flush()
        os.fsync(target.fileno())


def _describe_parse_error(error: Any) -> str:
    operator, text = error.node_operator(), error.desc().strip()
    if (
        "Plugin not found" in text
    ):  # from 1.7 on, an unknown operator is looked for among the plugins
        return f"the operator {operator} is not supported"
    return f"{operator}: {text}" if operator and operator not in text else text


def _set_targets(trt: Any, config: Any, request: dict[str, Any]) -> None:
    values = [int(member) for member in trt.ComputeCapability.__members__.values()]
    known = sorted(value for value in values if value > _CURRENT_GPU)
    targets = [_CURRENT_GPU] if request["this_gpu"] else request["sm"]
    if targets:
        config.num_compute_capabilities = len(targets)
    for index, sm in enumerate(targets):
        is_known = sm == _CURRENT_GPU or sm in known
        if not (is_known and config.set_compute_capability(trt.ComputeCapability(sm), index)):
            others = ", ".join(str(other) for other in known if other != sm)
            raise _RefusedError("sm", f"has no target {sm}, only {others}")


def _set_shapes(
    builder: Any, config: Any, inputs: list[Any], shapes: dict[str, list[list[int]]]
) -> None:
    input_names = [tensor.name for tensor in inputs]
    for name in shapes:
        if name not in input_names:
            offered = ", ".join(_describe(tensor) for tensor in inputs) or "constants"
            raise _RefusedError("shape", f"has no input `{name}`, only {offered}")
    dynamic = [tensor for tensor in inputs if tensor.is_shape_tensor or _has_open_axis(tensor)]
    if missing := [_describe(tensor) for tensor in dynamic if tensor.name not in shapes]:
        detail = f"needs a shape for each dynamic input, and has none for {', '.join(missing)}"
        raise _RefusedError("shape", detail)

    profile = builder.create_optimization_profile()
    for tensor in inputs:
        shape_range = shapes.get(tensor.name, [])
        if tensor.is_shape_tensor:  # such an input holds a shape, so the numbers are its values
            profile.set_shape_input(tensor.name, *shape_range)
            continue
        for shape in shape_range:
            if not _fits(shape, tuple(tensor.shape)):
                detail = (
                    f"has the input {_describe(tensor)}, which {_format_shape(shape)} does not fit"
                )
                raise _RefusedError("shape", detail)
        if _has_open_axis(tensor):
            profile.set_shape(tensor.name, *shape_range)
    if dynamic:
        config.add_optimization_profile(profile)


def _has_open_axis(tensor: Any) -> bool:
    return _ANY_SIZE in tuple(tensor.shape)


def _fits(shape: list[int], declared: tuple[int, ...]) -> bool:
    if len(shape) != len(declared):
        return False
    return all(allowed in (_ANY_SIZE, size) for size, allowed in zip(shape, declared, strict=True))


def _describe(tensor: Any) -> str:
    return f"`{tensor.name}` ({_format_shape(tensor.shape)})"


def _format_shape(shape: Any) -> str:
    return "x".join("?" if size < 0 else str(size) for size in shape)
