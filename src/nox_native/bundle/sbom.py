"""Write a software bill of materials, as CycloneDX 1.6."""

from __future__ import annotations

import importlib.metadata
import uuid

from cyclonedx.contrib.license.factories import LicenseFactory
from cyclonedx.model import HashAlgorithm, HashType
from cyclonedx.model.bom import Bom
from cyclonedx.model.component import Component, ComponentType
from cyclonedx.model.dependency import Dependency
from cyclonedx.output.json import JsonV1Dot6

from nox_native.bundle.origins import Origin

FILE = "sbom.cdx.json"


def document(subject: Origin, origins: list[Origin]) -> str:
    """Describe `subject`, which depends on each of `origins` that nothing else there leads to.

    The same input gives the same text, so there is no timestamp.
    """
    components = {subject: _component(subject, ComponentType.APPLICATION)}
    for origin in origins:
        components.setdefault(origin, _component(origin, ComponentType.LIBRARY))
    edges = {origin: list(origin.dependencies) for origin in components}
    reached = {dependency for origin in components for dependency in origin.dependencies}
    edges[subject] += [
        origin for origin in origins if origin not in reached and origin is not subject
    ]

    identity = " ".join(sorted(f"{origin}{origin.sha256}" for origin in components))
    bom = Bom(
        serial_number=uuid.uuid5(uuid.NAMESPACE_OID, identity),
        components=[one for origin, one in components.items() if origin is not subject],
        dependencies=[
            Dependency(
                components[origin].bom_ref, [Dependency(components[one].bom_ref) for one in its]
            )
            for origin, its in edges.items()
        ],
    )
    bom.metadata.component = components[subject]
    bom.metadata.timestamp = None  # type: ignore[assignment]
    version = importlib.metadata.version("nox-native")
    tool = Component(
        name="nox-native", version=version, type=ComponentType.APPLICATION, bom_ref="nox-native"
    )
    bom.metadata.tools.components.add(tool)
    return JsonV1Dot6(bom).output_as_string(indent=2) + "\n"


def _component(origin: Origin, kind: ComponentType) -> Component:
    hashes = [HashType(alg=HashAlgorithm.SHA_256, content=origin.sha256)] if origin.sha256 else []
    return Component(
        type=kind,
        name=origin.name,
        version=origin.version or None,
        bom_ref=str(origin.url or origin),
        purl=origin.url,
        hashes=hashes,
        licenses=[LicenseFactory().make_from_string(origin.license)] if origin.license else [],
        description="A copy of unknown origin" if origin.sha256 and not origin.url else None,
    )
