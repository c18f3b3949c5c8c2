import io
import struct
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nox_native.binaries.fatbin import KernelTarget, read_targets

many = settings(max_examples=200)
targets = st.builds(
    KernelTarget, st.booleans(), st.integers(30, 130), st.sampled_from(["", "a", "f"])
)
containers = st.lists(st.frozensets(targets, min_size=1, max_size=4), min_size=1, max_size=4)


def section(contents, padding=0):
    data = b""
    for container in contents:
        body = b""
        for target in sorted(container):
            flags = {"": 0x11, "a": 0x100011, "f": 0x200011}[target.suffix]
            body += (
                struct.pack(
                    "<HHIQ12xI8xQ16x", 1 if target.ptx else 2, 0x101, 64, 8, target.sm, flags
                )
                + b"kernels!"
            )
        data += struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body + bytes(padding)
    return data


def read(data):
    return read_targets(io.BytesIO(data), range(len(data)))


@many
@given(containers, st.integers(0, 300))
def test_reads_what_was_written(contents, padding):
    assert read(section(contents, padding)) == Counter(contents)


@many
@given(containers, st.integers(0, 1000))
def test_a_cut_section_gives_only_whole_containers(contents, cut):
    assert read(section(contents)[:cut]) <= Counter(contents)


@many
@given(
    containers,
    st.lists(
        st.tuples(st.integers(0), st.sampled_from([b"\0" * 8, b"\xff" * 8]) | st.binary(max_size=8))
    ),
)
def test_damage_never_raises_or_reads_outside_the_section(contents, edits):
    data = bytearray(section(contents))
    for at, patch in edits:
        data[at % len(data) : at % len(data) + len(patch)] = patch
    outside = section([{KernelTarget(False, 999)}])
    found = read_targets(
        io.BytesIO(outside + data + outside), range(len(outside), len(outside) + len(data))
    )
    assert frozenset({KernelTarget(False, 999)}) not in found


def test_work_is_bounded_on_endless_containers():
    one = section([{KernelTarget(False, 75)}])
    assert 10_000 < read(one * 100_000).total() < 100_000


@pytest.mark.parametrize(
    ("target", "served"),
    [
        (KernelTarget(False, 86), [86, 89]),
        (KernelTarget(True, 90), [90, 100, 103, 120]),
        (KernelTarget(True, 90, "a"), [90]),
        (KernelTarget(True, 100, "f"), [100, 103]),
    ],
)
def test_which_gpus_a_target_serves(target, served):
    assert [sm for sm in (75, 80, 86, 89, 90, 100, 103, 120) if target.serves(sm)] == served
