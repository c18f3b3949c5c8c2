"""Draw a load as a tree, in ASCII so that any console and any bug tracker can show it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from nox_native.diagnose.catalog import identify
from nox_native.diagnose.scan.walk import Edge, Load


def draw(load: Load) -> Iterator[str]:
    root = load.root
    yield f"{root.path} ({', '.join(filter(None, (root.system, root.arch, root.version)))})"
    children, system = defaultdict(list), set()
    for edge in load.edges:
        if _plain_system(edge, load):
            system.add(load.machine.key(edge.name))
        elif edge.first or edge.importer is root:
            children[edge.importer].append(edge)
    pending = [(edge, "") for edge in reversed(children.pop(root, []))]
    while pending:  # no recursion: a chain of imports can be any length
        edge, indent = pending.pop()
        last = not pending or pending[-1][1] != indent
        yield f"{indent}{'`--' if last else '|--'} {edge.name} {_outcome(edge, load)}"
        if edge.first and edge.found.binary:
            below = indent + ("    " if last else "|   ")
            pending += [(each, below) for each in reversed(children.pop(edge.found.binary, []))]
    if system:
        yield f"    and {len(system)} of the system's own libraries"


def _plain_system(edge: Edge, load: Load) -> bool:
    found = edge.found
    in_place = found.supplied or (
        found.binary is not None and found.place is not None and found.place.origin == "system"
    )
    return in_place and load.machine.supplies(edge.name)


def _outcome(edge: Edge, load: Load) -> str:
    found = edge.found
    notes = [] if edge.wanted.when == "start" else [str(edge.wanted.when)]
    if found.binary and not edge.first:
        text = "(loaded already)"
    elif found.place:
        text = f"=> {found.binary.path if found.binary else found.place.path}"
        if "/" not in edge.wanted.name:
            notes.append(
                load.machine.variable if found.place.origin == "variable" else found.place.origin
            )
        notes += [found.binary.version] if found.binary and found.binary.version else []
        notes += ["DAMAGED"] if found.damage else []
    elif found.supplied or (identify(edge.name).role == "driver" and load.machine.root is None):
        text = "(expected on the target machine)"
    else:
        text = "WRONG ARCHITECTURE" if found.wrong_arch else "NOT FOUND"
    return f"{text} [{', '.join(notes)}]" if notes else text
