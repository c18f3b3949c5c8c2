"""Build one engine with NVIDIA's bindings. Runs in a child process: see `isolated`."""

import importlib
import os
import sys
from typing import Any

_CURRENT = 1


class _RefusedError(Exception):
    """Its arguments are the kind of problem, and a description."""


def main(request: dict[str, Any]) -> dict[str, str]:
    """Write the engine to `request["engine"]`. The answer is empty, or has a `problem` and its `detail`."""
    sys.dont_write_bytecode = True  # the toolchain directory is immutable
    sys.path.insert(0, request["bindings"])
    sys.modules["tensorrt_rtx_libs"] = None  # type: ignore[assignment]  # a copy from pip would be loaded before ours
    try:
        trt = importlib.import_module("tensorrt_rtx_bindings")
    except (ImportError, OSError) as error:
        return {"problem": "load", "detail": str(error)}
    try:
        _build(trt, request)
    except _RefusedError as refused:
        return dict(zip(("problem", "detail"), refused.args, strict=True))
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
    # On Windows the parser cannot open a path beyond ASCII, so it gets the bytes, and finds weights from here.
    os.chdir(os.path.dirname(request["model"]))
    with open(request["model"], "rb") as file:
        model = file.read()
    if not parser.parse(model, "./model.onnx"):
        errors = map(parser.get_error, range(parser.num_errors))
        raise _RefusedError("parse", "; ".join(dict.fromkeys(map(_parse_error, errors))))
    _set_shapes(
        builder,
        config,
        [network.get_input(index) for index in range(network.num_inputs)],
        request["shapes"],
    )
    engine = builder.build_serialized_network(network, config)
    if engine is None or not engine.nbytes:
        raise _RefusedError("build", "")
    with open(request["engine"], "wb") as target:
        target.write(engine)
        target.flush()
        os.fsync(target.fileno())


def _parse_error(error: Any) -> str:
    operator, text = error.node_operator(), error.desc().strip()
    if (
        "Plugin not found" in text
    ):  # from 1.7 on, an unknown operator is looked for among the plugins
        return f"the operator {operator} is not supported"
    return f"{operator}: {text}" if operator and operator not in text else text


def _set_targets(trt: Any, config: Any, request: dict[str, Any]) -> None:
    known = sorted(
        int(each) for each in trt.ComputeCapability.__members__.values() if int(each) > _CURRENT
    )
    targets = [_CURRENT] if request["this_gpu"] else request["sm"]
    if targets:
        config.num_compute_capabilities = len(targets)
    for index, sm in enumerate(targets):
        if sm not in (_CURRENT, *known) or not config.set_compute_capability(
            trt.ComputeCapability(sm), index
        ):
            others = ", ".join(str(each) for each in known if each != sm)
            raise _RefusedError("sm", f"has no target {sm}, only {others}")


def _set_shapes(
    builder: Any, config: Any, inputs: list[Any], shapes: dict[str, list[list[int]]]
) -> None:
    for name in shapes.keys() - {tensor.name for tensor in inputs}:
        raise _RefusedError(
            "shape", f"has no input `{name}`, only {', '.join(map(_label, inputs)) or 'constants'}"
        )
    dynamic = [tensor for tensor in inputs if tensor.is_shape_tensor or -1 in tuple(tensor.shape)]
    if missing := [_label(tensor) for tensor in dynamic if tensor.name not in shapes]:
        raise _RefusedError(
            "shape", f"needs a shape for each dynamic input, and has none for {', '.join(missing)}"
        )
    profile = builder.create_optimization_profile()
    for tensor in inputs:
        given = shapes.get(tensor.name, [])
        if tensor.is_shape_tensor:  # such an input holds a shape, so the numbers are its values
            profile.set_shape_input(tensor.name, *given)
            continue
        for shape in given:
            declared = tuple(tensor.shape)
            if len(shape) != len(declared) or any(
                size not in (-1, shape[at]) for at, size in enumerate(declared)
            ):
                raise _RefusedError(
                    "shape", f"has the input {_label(tensor)}, which {_text(shape)} does not fit"
                )
        if -1 in tuple(tensor.shape):
            profile.set_shape(tensor.name, *given)
    if dynamic:
        config.add_optimization_profile(profile)


def _label(tensor: Any) -> str:
    return f"`{tensor.name}` ({_text(tensor.shape)})"


def _text(shape: Any) -> str:
    return "x".join("?" if size < 0 else str(size) for size in shape)
