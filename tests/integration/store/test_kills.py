"""Seeded kills and faults in the commands that write and delete. The state carries over."""

import json
import os
import random
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from support import saboteur
from support.archives import script, tar

from nox_native.model import lockfile

DATA = random.Random(0).randbytes(50_000)
CACHE_CONFIG = '[[engine-cache]]\ndirs = ["{user-cache}/app", "engines"]\nwatch = ["model"]\n'


class Machine:
    """A project with two tools and two caches, and what each of them must hold."""

    def __init__(self, project, server, home, driver, seed):
        self.project, self.server, self.home, self.driver = project, server, home, driver
        self.random = random.Random(seed)
        self.caches = [Path.home() / ".cache/app", project.root / "engines"]
        self.precious = [project.write("notes", "mine"), Path.home() / "photos/one"]
        self.precious[1].parent.mkdir()
        self.precious[1].write_text("mine")
        self.archives = {
            version: tar({"bin/widget": script(version), "share/data": DATA}) for version in "12"
        }
        server.wheel("gadget", "1", {"gadget-1.data/scripts/gadget": script("gadget")})
        self.damaged = set()
        self.choose("1")
        project.write("model", "0")

    def choose(self, version):
        self.version = version
        widget = self.server.tool(self.archives[version], file=f"widget-{version}.tar.gz")
        self.project.configure(f'{CACHE_CONFIG}{widget}[tools.gadget]\npypi = "gadget"\n')

    def run(self, *arguments, step=0, fault=""):
        order = {
            "arguments": arguments,
            "folder": str(self.project.root),
            "step": step,
            "fault": fault,
        }
        print(json.dumps(order), file=self.driver.stdin, flush=True)
        answer = json.loads(self.driver.stdout.readline())
        assert "Traceback" not in answer["said"], (order, answer["said"])
        assert step or answer["code"] == 0, (order, answer["said"])
        return answer

    # Each of these arranges work for a command, and returns the command.

    def install(self):
        for folder in self.home.glob("tools/*"):
            shutil.rmtree(folder)
        self.damaged.clear()
        return ["setup"]

    def repair(self):
        self.run("setup")
        for data in self.home.glob("tools/widget-*/share/data"):
            data.write_bytes(DATA[::-1])
            self.damaged.add(data)
        return ["setup"]

    def lock(self):
        self.choose("2" if self.version == "1" else "1")
        return ["lock"]

    def prune(self):
        self.run("exec", "true")
        return ["prune", "--older-than", "0"]

    def empty_stale_caches(self):
        self.fill_caches()
        self.project.write("model", str(self.random.random()))
        return ["exec", "true"]

    def fill_caches(self):
        self.run("exec", "true")
        for cache in self.caches:
            (cache / "deep").mkdir(exist_ok=True)
            for name in ("a", "b", "deep/c", "deep/d"):
                (cache / name).write_text((self.project.root / "model").read_text())
            if not (cache / "link").is_symlink():
                (cache / "link").symlink_to(self.precious[1].parent)

    def check_nothing_is_damaged(self):
        assert [path.read_text() for path in self.precious] == ["mine", "mine"]
        lock = lockfile.read(self.project.root / "nox-native.lock")
        assert lock is None or Counter(tool.name for tool in lock) == {"widget": 4, "gadget": 4}
        for root in self.home.glob("tools/*"):
            name = root.name.partition("-")[0]
            assert (root / "bin" / name).read_text() in map(script, ("1", "2", "gadget"))
            assert os.access(root / "bin" / name, os.X_OK)
            assert json.loads((root / ".nox-native.json").read_text())["files"]
            if name == "widget" and root / "share/data" not in self.damaged:
                assert (root / "share/data").read_bytes() == DATA

    def check_it_recovers(self):
        self.run("setup")
        said = self.run("exec", "sh", "-c", "widget; gadget; command -v widget")["said"]
        *_, version, gadget, program = said.splitlines()
        assert (version, gadget) == (self.version, "gadget")
        assert Path(program).parents[1].joinpath("share/data").read_bytes() == DATA
        model = (self.project.root / "model").read_text()
        for cache in self.caches:
            assert all(path.read_text() == model for path in cache.rglob("?"))


@pytest.mark.parametrize(
    "count", [40, pytest.param(1000, marks=[pytest.mark.slow, pytest.mark.long])]
)
def test_no_kill_or_fault_leaves_damage(project, server, home, count):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-P", saboteur.__file__]
    with subprocess.Popen(command, env={**os.environ, "PIP_RETRIES": "0"}, **pipes) as driver:
        machine = Machine(project, server, home, driver, seed=count)
        jobs = [machine.install, machine.repair, machine.lock, machine.prune]
        jobs.append(machine.empty_stale_caches)
        lengths = {job: machine.run(*job())["steps"] for job in jobs}
        struck = Counter()
        while struck.total() < count:
            job, fault = machine.random.choice(jobs), machine.random.choice(saboteur.FAULTS)
            step = machine.random.randint(1, lengths[job])
            if machine.run(*job(), step=step, fault=fault)["steps"] >= step:
                struck[job.__name__] += 1
            machine.check_nothing_is_damaged()
            if job == machine.empty_stale_caches or machine.random.random() < 0.5:
                machine.check_it_recovers()
        machine.check_it_recovers()
    print(dict(struck), {job.__name__: length for job, length in lengths.items()})
    assert len(struck) == len(jobs)
