"""What the tests of bundles look at."""

import hashlib
import json
from pathlib import Path

import cyclonedx.schema
import jsonschema
import referencing


def made(finished):
    """The folder and the archive that a `bundle` command has printed."""
    return [Path(line) for line in finished.stdout.splitlines()[-2:]]


def snapshot(folder):
    """The hash of each file under a folder."""
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*")
        if path.is_file()
    }


def read_sbom(text):
    """Check a document against CycloneDX's own schema. Returns it with its components and their edges, by name."""
    schemas = Path(cyclonedx.schema.__file__).with_name("_res")
    loaded = {path.name: json.loads(path.read_bytes()) for path in schemas.glob("*.schema.json")}
    registry = referencing.Registry().with_resources(
        (f"http://cyclonedx.org/schema/{name}", referencing.Resource.from_contents(schema))
        for name, schema in loaded.items()
        if name.startswith(("spdx", "jsf"))
    )
    document = json.loads(text)
    jsonschema.validate(document, loaded["bom-1.6.SNAPSHOT.schema.json"], registry=registry)
    everything = [document["metadata"]["component"], *document.get("components", ())]
    names = {component["bom-ref"]: component["name"] for component in everything}
    edges = {
        names[entry["ref"]]: sorted(names[ref] for ref in entry.get("dependsOn", ()))
        for entry in document["dependencies"]
    }
    return {component["name"]: component for component in everything}, edges
