"""The workflow and the action: both linters, and their scripts run as GitHub's runner would run them.

GitHub itself is the one thing that is absent: steps that use its actions are passed over.
"""

import json
import os
import re
import sys
from pathlib import Path

import pytest
import yaml
from support import CACHE, REPOSITORY, copy_example, program, run

WORKFLOW = yaml.safe_load((REPOSITORY / ".github/workflows/native.yml").read_text())
ACTION = yaml.safe_load((REPOSITORY / "ci/action.yml").read_text())
STEPS = [
    *ACTION["runs"]["steps"],
    *(step for job in WORKFLOW["jobs"].values() for step in job["steps"]),
]


def test_actionlint():
    assert (
        run(
            [program("actionlint"), *REPOSITORY.glob(".github/workflows/*.yml")], cwd=REPOSITORY
        ).stdout
        == ""
    )


def test_zizmor():
    zizmor = Path(sys.executable).with_name("zizmor")
    command = [
        zizmor if zizmor.exists() else program("zizmor"),
        "--offline",
        "--strict-collection",
        "--format=json",
    ]
    assert (
        run([*command, ".github/workflows", "ci/action.yml"], cwd=REPOSITORY).stdout.strip() == "[]"
    )


def test_no_expression_is_part_of_a_script_and_every_action_is_pinned():
    assert not [step for step in STEPS if "${{" in step.get("run", "")]
    used = [step["uses"] for step in STEPS if "uses" in step and step["uses"] != "$/ci"]
    assert used
    assert all(re.fullmatch(r"actions/[\w-]+@[0-9a-f]{40}", each) for each in used)


def test_no_step_needs_bash():
    shells = {job["defaults"]["run"]["shell"] for job in WORKFLOW["jobs"].values()}
    assert shells | {step["shell"] for step in STEPS if "shell" in step} == {"python -I {0}", "cmd"}


class Runner:
    def __init__(self, folder, system="Linux", **inputs):
        declared = WORKFLOW[True]["workflow_call"]["inputs"]  # YAML reads `on` as true
        values = {**{name: each["default"] for name, each in declared.items()}, **inputs}
        self.context = {f"inputs.{name}": value for name, value in values.items()}
        self.context |= {"runner.os": system, "matrix.system": "here", "github.job": "build"}
        self.context["matrix.target"] = "x86_64-unknown-linux-gnu"
        self.python = sys.executable  # until a step puts another on PATH
        self.files = {
            name: folder / name for name in ("GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT")
        }
        self.summary = folder / "summary"
        # nox and nox-native must come from the action, and not from the environment that runs the tests.
        path = [
            each for each in os.environ["PATH"].split(os.pathsep) if not Path(each, "nox").exists()
        ]
        self.env = {
            "RUNNER_TEMP": folder,
            "GITHUB_STEP_SUMMARY": self.summary,
            "PATH": os.pathsep.join(path),
        }
        self.env |= {
            "GITHUB_ACTION_PATH": REPOSITORY / "ci",
            **self.files,
            **self.filled(WORKFLOW["env"]),
        }
        self.printed = {}

    def value(self, expression, context):
        """Enough of GitHub's expressions for these files: Python's operators mean the same."""
        code = re.sub(
            r"\b(inputs|runner|matrix|github|steps)\.[\w.-]+",
            lambda m: repr(context[m[0]]),
            expression,
        )
        return eval(code.replace("&&", "and").replace("||", "or").replace("!cancelled()", "True"))

    def filled(self, table, context=None):
        def text(match):
            value = self.value(match[1], context or self.context)
            return str(value).lower() if isinstance(value, bool) else value

        return {name: re.sub(r"\$\{\{(.*?)\}\}", text, str(value)) for name, value in table.items()}

    def steps(self, steps, context):
        for step in steps:
            if not self.value(step.get("if", "True").strip("${} "), context):
                continue
            if "run" in step:
                self.shell(step, context)
            elif step["uses"] == "$/ci":
                inner = {
                    **context,
                    **{f"inputs.{k}": v for k, v in self.filled(step["with"]).items()},
                }
                self.steps(ACTION["runs"]["steps"], inner)
                outputs = self.filled(
                    {name: each["value"] for name, each in ACTION["outputs"].items()}, inner
                )
                context |= {
                    f"steps.{step['id']}.outputs.{name}": value for name, value in outputs.items()
                }
                context[f"steps.{step['id']}.outcome"] = "success"
            elif "checkout" not in step["uses"] and "setup-python" not in step["uses"]:
                self.printed[step["name"]] = self.filled(step["with"], context)

    def shell(self, step, context):
        for path in self.files.values():
            path.write_text("")
        folder = self.filled(
            {"": step.get("working-directory", "${{ inputs.working-directory }}")}, context
        )[""]
        env = {**self.env, **self.filled(step.get("env", {}), context)}
        script = Path(self.env["RUNNER_TEMP"], "script")
        script.write_text(step["run"])
        shell = step.get("shell", WORKFLOW["jobs"]["build"]["defaults"]["run"]["shell"])
        command = {"python -I {0}": [self.python, "-I", script], "cmd": ["sh", script]}[shell]
        done = run(command, cwd=REPOSITORY / folder, env=env)
        self.printed[step["name"]] = done.stdout + done.stderr
        self.env |= self.pairs("GITHUB_ENV")
        for folder in self.files["GITHUB_PATH"].read_text().splitlines():
            self.python = Path(folder, "python")
        self.env["PATH"] = os.pathsep.join(
            [*self.files["GITHUB_PATH"].read_text().splitlines(), self.env["PATH"]]
        )
        context |= {
            f"steps.{step.get('id')}.outputs.{k}": v for k, v in self.pairs("GITHUB_OUTPUT").items()
        }

    def pairs(self, file):
        found = re.findall(
            r"(?ms)^([\w-]+)(?:=([^\n]*)|<<(\w+)\n(.*?)\n\3)$", self.files[file].read_text()
        )
        return {name: plain or long for name, plain, _, long in found}


@pytest.mark.slow
def test_the_steps_build_the_example(tmp_path, real_tools, monkeypatch):
    git, checkout = program("git"), tmp_path / "check out"
    (checkout / "examples").mkdir(parents=True)
    for name in ("noxfile.py", "pyproject.toml", "nox-native.lock"):
        (checkout / name).write_bytes((REPOSITORY / name).read_bytes())
    copy_example(checkout / "examples/inference")
    monkeypatch.setenv("CARGO_TARGET_DIR", str(CACHE / "target"))
    text = (checkout / "examples/inference/pyproject.toml").read_text()
    (checkout / "examples/inference/pyproject.toml").write_text(text + 'profile = "dev"\n')
    inputs = {"features": "onnx-runtime", "wheels": True, "working-directory": str(checkout)}
    runner = Runner(
        tmp_path, "Windows", **inputs
    )  # for its one more step; the rest is the same everywhere
    runner.steps(WORKFLOW["jobs"]["build"]["steps"], runner.context)

    assert run([git, "config", "--global", "core.longpaths"]).stdout == "true\n"
    assert runner.env["NOX_NATIVE_LOCKED"] == "1"
    assert "cargo check" in runner.printed["Check"]
    assert "passed against the mock API" in runner.printed["Test against the mock API"]
    assert runner.printed["Upload wheels"]["path"] == f"{checkout}/dist/*.whl"
    assert len(list(checkout.glob("dist/inference-*.whl"))) == 1
    assert (
        f"!{real_tools}/tools/tensorrt-rtx-*"
        in runner.printed["Cache the toolchain"]["path"].splitlines()
    )
    assert (
        str(CACHE / "target")
        in runner.printed["Cache cargo's downloads and output"]["path"].splitlines()
    )
    assert runner.summary.read_text().startswith("### nox-native doctor: ")


@pytest.mark.slow
@pytest.mark.long
def test_the_steps_bundle_a_locked_project(tmp_path, project, real_tools):
    project.crate()
    project.cli("lock")
    runner = Runner(tmp_path, **{"working-directory": str(project.root)})
    runner.steps(WORKFLOW["jobs"]["bundle"]["steps"], runner.context)
    upload = runner.printed["Upload the bundle"]
    assert upload["name"] == "bundle-x86_64-unknown-linux-gnu"
    assert [path.name for path in Path("/").glob(upload["path"][1:])] == [
        "app-0.1.0-x86_64-unknown-linux-gnu.tar.gz"
    ]


ECHOING_NOXFILE = """
import json, nox

for name in ("check", "mock", "wheel", "bundle", "gpu"):
    @nox.session(name=f"n-{name}", python=False)
    def echo(session):
        print(json.dumps([session.name, *session.posargs]))
"""


@pytest.mark.parametrize("features", ["", "a b", "$(touch made) `touch made`\"; touch made; * '\n"])
def test_inputs_reach_nox_as_text(tmp_path, features):
    (tmp_path / "noxfile.py").write_text(ECHOING_NOXFILE)
    runner = Runner(
        tmp_path,
        **{"features": features, "session-prefix": "n-", "working-directory": str(tmp_path)},
    )
    for step in (step for step in STEPS if "run_session" in step.get("run", "")):
        runner.shell(step, runner.context)
    named = [f"--features={features}"] if features else []
    seen = {name: json.loads(text.splitlines()[0]) for name, text in runner.printed.items()}
    assert seen == {
        "Check": ["n-check", "--all-targets", *named],
        "Test against the mock API": ["n-mock", *named],
        "Build wheels": ["n-wheel", *named],
        "Build the bundle": ["n-bundle", "--target=x86_64-unknown-linux-gnu", *named],
        "Test on the GPU": ["n-gpu", *named],
    }
    assert not (tmp_path / "made").exists()


def test_the_toolchains_key_follows_the_lock(project):
    def caches(nvidia="false", **options):
        output = project.write("output", "")
        (step,) = (step for step in STEPS if step.get("id") == "caches")
        env = {"GITHUB_OUTPUT": output, "LABEL": "", "NVIDIA": nvidia}
        done = run([sys.executable, "-c", step["run"]], cwd=project.root, env=env, **options)
        return done.stderr + re.sub(r"[0-9a-f]{32}", "", output.read_text())

    project.configure("")
    assert "nox-native.lock is missing\n  fix: run `nox -s lock`" in caches(code=1)
    project.write("nox-native.lock", "version = 1\n")
    first = caches()
    assert first == caches()
    assert "onnxruntime-gpu-*" in first
    assert "onnxruntime-gpu-*" not in caches(nvidia="true")
    project.write("nox-native.lock", "version = 1\n\n")
    assert first != caches()
