"""Compare making a bundle, with nothing to compile, against auditwheel's repair of a wheel."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator

from benchmarks.harness import REPOSITORY, Bench, Row, Side

_PACKAGES = ("auditwheel==6.8.2", "maturin", "patchelf")
_FEATURES = {"libpq": "postgres", "libmagic": "magic"}


def bundles(bench: Bench) -> Iterator[Row]:
    theirs = bench.scratch / "auditwheel"
    bench.run([sys.executable, "-m", "venv", str(theirs)], bench.scratch)
    bench.run([str(theirs / "bin/pip"), "install", *_PACKAGES], bench.scratch)
    env = {"PATH": os.pathsep.join([str(theirs / "bin"), os.environ["PATH"]])}
    project = shutil.copytree(REPOSITORY / "tests/projects/shipped", bench.scratch / "shipped")
    (project / "nox-native.toml").write_text('platforms = ["linux-x86_64"]\nglibc = "2.28"')

    for library, feature in _FEATURES.items():
        flags = [f"--features={feature}"]
        maturin = ["maturin", "build", "--release", "--bindings=bin", "--auditwheel=skip"]
        bench.run([bench.ours, "exec", *flags, "--", *maturin, *flags, "-o", feature], project, env)
        (wheel,) = (project / feature).glob("*.whl")
        ours = [bench.ours, "bundle", "--bins", *flags]
        bench.run(ours, project)
        repair = Side(["auditwheel", "repair", str(wheel)], lambda: project, env)
        after_cargo = Side(ours, lambda: project, first_words="Finished `release`")
        yield bench.race(f"{library}: the step after cargo", after_cargo, repair)
        yield bench.race(f"{library}: the whole command", Side(ours, lambda: project), repair)

    bench.run([bench.ours, "setup", "--features=onnx"], project)
    _, small = bench.own_cost(project, "bundle", "--features=onnx")
    bench.run([bench.ours, "setup", "--features=cuda"], project)
    _, large = bench.own_cost(project, "bundle", "--features=cuda")
    yield Row("Peak memory for the CUDA bundle, and for the CPU's", "MB", large, small)
