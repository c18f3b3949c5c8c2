"""Build TensorRT-RTX engines from the named ONNX files, or else those under [[engine]].

No GPU is needed, except for `--sm current`.
"""

from __future__ import annotations

import argparse

from nox_native.base import report
from nox_native.base.errors import NoxNativeError
from nox_native.cli import here, options
from nox_native.engines import making, targets
from nox_native.engines.library import Library
from nox_native.project import engine_config


def main(arguments: list[str]) -> int:
    given = _parser().parse_intermixed_args(arguments)
    selection = options.selection(given)
    project = here.project(selection)
    engines = targets.list_engines(
        project, given.models, sm=given.sm or [], out=given.out or "", shapes=dict(given.shape)
    )
    library = Library(project, selection, given.timeout)

    code = 0
    for engine in engines:
        try:
            was_built = making.make(engine, library.description, library.builder, force=given.force)
        except NoxNativeError as error:
            if len(engines) == 1 or not library.tool.installed:
                raise  # there is no other model that could still succeed
            report.say(f"error: {error}")
            code = max(code, error.exit_code)
            continue
        if was_built:
            report.show(f"built {engine.path}, {report.size(engine.path.stat().st_size)}")
        else:
            report.show(f"{engine.path} is up to date")
    return code


def _parser() -> argparse.ArgumentParser:
    parser = options.selecting_parser("engines", __doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL.onnx")
    parser.add_argument(
        "--sm",
        action="extend",
        type=_parse_sm,
        metavar="LIST",
        help="compute capabilities, as 75,89, or `current` for this machine's GPU; default: 80 and later",
    )
    parser.add_argument("--out", metavar="DIR", help="where engines go; default: beside each model")
    parser.add_argument(
        "--shape",
        action="append",
        default=[],
        type=_parse_shape,
        metavar="NAME=SHAPE",
        help="1x3x8x8, or MIN:OPT:MAX",
    )
    parser.add_argument(
        "--force", action="store_true", help="also build engines that are up to date"
    )
    parser.add_argument(
        "--timeout",
        type=options.seconds,
        default=3600.0,
        metavar="SECONDS",
        help="for each model; default: an hour",
    )
    return parser


def _parse_sm(text: str) -> tuple[int, ...]:
    try:
        capabilities = engine_config.parse_sm(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"the list {error}; {engine_config.SM_FIX}") from None
    if not capabilities:
        raise argparse.ArgumentTypeError(f"the list is empty; {engine_config.SM_FIX}")
    return capabilities


def _parse_shape(text: str) -> tuple[str, engine_config.ShapeRange]:
    name, _, shape = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} names no input; write NAME=1x3x224x224")
    try:
        return name, engine_config.parse_shape_range(shape)
    except ValueError as error:
        message = f"the shape of `{name}` {error}; {engine_config.SHAPE_FIX}"
        raise argparse.ArgumentTypeError(message) from None
