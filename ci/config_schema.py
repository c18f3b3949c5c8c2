"""Write docs/config.schema.json. A test checks its keys against the configuration reader's."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from nox_native.host.platforms import PLATFORMS
from nox_native.model import shipping_rules
from nox_native.model.packages import CUDA_VERSIONS

Schema = dict[str, Any]
PATH = Path(__file__).parents[1] / "docs" / "config.schema.json"
TEXT: Schema = {"type": "string"}


def about(description: str, schema: Schema) -> Schema:
    return {"description": description, **schema}


def several(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def table(properties: Schema, *required: str) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def mapping(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def by_platform(value: Schema) -> Schema:
    return {"anyOf": [value, {**mapping(value), "propertyNames": {"enum": list(PLATFORMS)}}]}


def schema() -> Schema:
    platforms = several({"enum": list(PLATFORMS)})
    channel = r"(stable|beta|nightly|[0-9.]+-beta(\.[0-9]+)?)(-[0-9-]{10})?"
    number = r"[0-9]+(\.[0-9]+)*(\.\*)?"
    version = {"type": ["string", "integer"], "pattern": f"^(default|{number}|{channel})$"}
    left_to_host = about("Leave the tool to the host", {"const": False})
    source = {
        "url": about("The address of an archive or a program", by_platform(TEXT)),
        "sha256": about("The SHA-256 of the file at `url`", by_platform(TEXT)),
        "pypi": about("Wheels to unpack", by_platform(several(TEXT))),
        "conda": about("conda-forge packages, with their dependencies", by_platform(several(TEXT))),
        "cargo": about("A crate whose programs cargo builds", by_platform(TEXT)),
        "bin": about("Folders for PATH", by_platform(several(TEXT))),
        "lib": about("Folders for the loader's path", by_platform(several(TEXT))),
        "env": about(
            "Variables; {root} is the tool's folder", mapping({"anyOf": [TEXT, {"const": False}]})
        ),
        "library": about(
            "Whether builds may link it. By default, a conda package's files decide",
            by_platform({"type": "boolean"}),
        ),
        "license": about("Shown by `list`", by_platform(TEXT)),
        "publisher": about("Shown by `list`", by_platform(TEXT)),
        "max-unpacked-mb": about(
            "The most that one archive may unpack to", by_platform({"type": "integer"})
        ),
    }
    tool = {
        "version": about('A version, its start, or "default"', version),
        "always": about("Install it even if no crate calls for it", {"type": "boolean"}),
        "platforms": about("Use it only on these", platforms),
        "path": about("Your own copy: a folder, a file or an archive", TEXT),
        **{key: {"$ref": f"#/$defs/source/properties/{key}"} for key in source},
        **{platform: {"$ref": "#/$defs/source"} for platform in PLATFORMS},
    }
    cache = {
        "dirs": about("The cache's folders", several(TEXT)),
        "watch": about("Sources whose contents the engines depend on", several(TEXT)),
        "crates": about("Crates whose versions the engines depend on", several(TEXT)),
    }
    engine = {
        "model": about("An ONNX file", TEXT),
        "sm": about(
            'Compute capabilities, such as 75, or "current" for this machine\'s GPU',
            {"anyOf": [several({"type": "integer"}), {"enum": ["current", ["current"]]}]},
        ),
        "out": about("The folder for the engine", TEXT),
        "shapes": about('Shapes of dynamic inputs: "1x3x8x8" or "MIN:OPT:MAX"', mapping(TEXT)),
    }
    bundle = {
        "include": about("Further files, as patterns from the project's folder", several(TEXT)),
        "redistribute": about(
            "What you have the right to pass on, and is left out by default",
            several({"enum": shipping_rules.read().redistributable}),
        ),
    }
    value = {"type": ["string", "integer"]}
    top = {
        "manifest": about("The Cargo.toml, from the project's folder", TEXT),
        "platforms": about("The platforms that the lock covers", platforms),
        "targets": about("Rust targets that `lock` and `setup` cover", several(TEXT)),
        "glibc": about(
            "The oldest glibc that Linux programs must run on", {**TEXT, "pattern": r"^2\.[0-9]+$"}
        ),
        "features": about("Used when the command line names none", several(TEXT)),
        "mock-features": about("For the mock session", several(TEXT)),
        "gpu-features": about("For the gpu session", several(TEXT)),
        "cuda": about("Force a CUDA version", {"enum": list(CUDA_VERSIONS)}),
        "sccache": about("Compile through sccache", {"type": "boolean"}),
        "hermetic": about(
            "Take Rust, the compiler and every library from the lock", {"type": "boolean"}
        ),
        "env": about(
            "The project's variables; {project} is its folder",
            mapping({"anyOf": [value, table({"default": value}, "default"), {"const": False}]}),
        ),
        "tools": about(
            "Versions of tools, and tools of your own",
            mapping({"anyOf": [version, table(tool), left_to_host]}),
        ),
        "engine-cache": about("Caches to keep fresh", several(table(cache))),
        "bundle": about("What the bundle session adds", table(bundle)),
        "engine": about("Models for the engines session", several(table(engine, "model"))),
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "nox-native.toml, or [tool.nox-native] in pyproject.toml",
        **table(top),
        "$defs": {"source": table(source)},
    }


if __name__ == "__main__":
    PATH.write_text(json.dumps(schema(), indent=1) + "\n")
