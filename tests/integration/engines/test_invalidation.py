"""Engine caches, through the commands that users run."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from support import Project, program, run

CONFIG = '[[engine-cache]]\ndirs = ["{user-cache}/app"]\nwatch = ["src/**/*.rs"]\n'
HOLD = (sys.executable, "-c", "print('running', flush=True); input()")


def fill(*folders):
    for folder in folders:
        (folder / "nested").mkdir(parents=True, exist_ok=True)
        (folder / "nested/engine").write_text("slow to build")


def filled(folder):
    return folder.exists() and any(folder.iterdir())


def use(project, *flags, **options):
    return project.cli("exec", *flags, "--", "true", **options).stderr


@pytest.fixture
def cache():
    return Path.home() / ".cache/app"


@pytest.fixture
def rustnn_caches():
    return [Path.home() / ".cache/rustnn" / name for name in ("trtx", "trtx-jit")]


@pytest.fixture
def app(project, cache):
    """No Rust, and a cache that a run has filled."""
    project.configure(CONFIG)
    project.write("src/convert.rs", "one")
    use(project)
    fill(cache)
    return project


def test_each_trigger_empties_the_cache_and_an_unchanged_run_keeps_it(uses_trtx, driver, cache):
    app = uses_trtx
    app.configure(CONFIG)
    driver()
    use(app, "-F", "gpu")

    def emptied_because(reason, features="gpu"):
        fill(cache)
        assert reason in use(app, "-F", features)
        assert not filled(cache)
        fill(cache)
        assert use(app, "-F", features) == ""
        assert filled(cache)

    app.write("src/main.rs", "fn main() { }\n")
    emptied_because("src/main.rs changed")
    extra = app.write("src/deep/er.rs", "")
    emptied_because("src/deep/er.rs is new")
    extra.unlink()
    emptied_because("src/deep/er.rs is gone")
    driver(version="590.44")
    emptied_because("the driver changed from 580.65.06 to 590.44")
    driver(version="590.44", name="RTX 5080", sm=120)
    emptied_because("the GPU changed from RTX 4070 (sm 89) to RTX 5080 (sm 120)")
    app.write(
        "trtx/Cargo.toml", (app.root / "trtx/Cargo.toml").read_text().replace("0.8.1", "0.8.2")
    )
    emptied_because("trtx changed from 0.8.1 to 0.8.2")
    emptied_because(
        "TensorRT-RTX changed from 1.6.1.120 (CUDA 13) to 1.7.1.116 (CUDA 13)", "gpu,trtx/v_1_7"
    )

    os.utime(app.root / "src/main.rs")
    assert (
        use(app) + use(app, "-F", "gpu,trtx/v_1_7") == ""
    )  # nor does a run without TensorRT-RTX count
    assert filled(cache)


def test_a_git_dependency_counts_by_its_commit(project, cache, tmp_path):
    upstream = Project(tmp_path / "upstream")
    upstream.crate("kernels", main=None)
    git = [program("git"), "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "One"]):
        run([*git, *command], cwd=upstream.root)
    project.crate(more=f'[dependencies]\nkernels = {{ git = "{upstream.root.as_uri()}" }}\n')
    project.configure(CONFIG + 'crates = ["kernels"]\n')
    env = {"CARGO_HOME": tmp_path / "cargo"}
    use(project, env=env)
    fill(cache)
    run([*git, "commit", "--allow-empty", "-m", "Two"], cwd=upstream.root)
    run(["cargo", "update"], cwd=project.root, env=env)
    assert "kernels changed from 0.1.0 (" in use(project, env=env)
    assert not filled(cache)


def test_sessions_that_run_programs_check_and_build_does_not(project, cache):
    project.crate()
    project.configure(CONFIG)
    use(project)
    for session in ("build", "run", "test"):
        fill(cache)
        project.write("src/main.rs", f"fn main() {{}} // {session}\n")
        project.nox(session)
        assert filled(cache) == (session == "build")


@pytest.mark.slow
@pytest.mark.long
def test_the_published_rustnn_needs_no_configuration(project, real_tools, rustnn_caches, tmp_path):
    project.crate(
        more='[features]\ngpu = ["rustnn/trtx-runtime"]\n[dependencies]\nrustnn = "=0.6.0"\n'
    )
    fill(*rustnn_caches)
    use(project)
    assert all(map(filled, rustnn_caches))
    assert "there is no record of what filled it" in use(project, "-F", "gpu")
    assert not any(map(filled, rustnn_caches))
    fill(*rustnn_caches)
    assert "would empty" in project.nox("clean-engines", "--dry-run").stdout
    use(project, "-F", "gpu")
    assert all(map(filled, rustnn_caches))

    listed = run(
        ["cargo", "metadata", "--format-version=1", "--filter-platform=host-tuple"],
        cwd=project.root,
    ).stdout
    (source,) = (
        each["manifest_path"] for each in json.loads(listed)["packages"] if each["name"] == "rustnn"
    )
    itself = Project(shutil.copytree(Path(source).parent, tmp_path / "rustnn"))
    (itself.root / "rust-toolchain.toml").unlink()
    use(itself, "-F", "trtx-runtime")
    fill(*rustnn_caches)
    itself.write("src/graphviz.rs", "")
    itself.write("src/converters/trtx_gru.rs", "")
    use(itself, "-F", "trtx-runtime,trtx/mock")
    assert all(map(filled, rustnn_caches))
    assert "): rustnn/src/converters/trtx_gru.rs changed\n" in use(itself, "-F", "trtx-runtime")
    assert not any(map(filled, rustnn_caches))


def test_checkouts_share_the_record_even_with_toolchain_directories_of_their_own(
    app, cache, tmp_path
):
    other, its_tools = (
        Project(shutil.copytree(app.root, tmp_path / "other")),
        {"NOX_NATIVE_HOME": tmp_path / "tools"},
    )
    use(other, env=its_tools)
    assert filled(cache)
    other.write("src/convert.rs", "two")
    use(other, env=its_tools)
    fill(cache)
    use(app)
    assert not filled(cache)


def test_a_cache_in_use_is_emptied_only_when_that_run_ends(app, cache):
    with app.start("exec", "--", *HOLD) as holder:
        assert holder.stdout.readline() == "running\n"
        use(app)  # a run that agrees does not wait
        app.write("src/convert.rs", "two")
        with app.start("exec", "--", *HOLD) as first, app.start("exec", "--", *HOLD) as second:
            for waiter in (first, second):
                assert "another run is using it" in waiter.stderr.readline()
            assert filled(cache)
            holder.communicate("\n")
            assert [waiter.stdout.readline() for waiter in (first, second)] == ["running\n"] * 2
            assert not filled(cache)
            assert sum("emptying" in waiter.communicate("\n")[1] for waiter in (first, second)) == 1


def test_clean_engines_empties_on_demand(app, cache):
    assert f"would empty {cache}: 1 file, 13 B" in app.nox("clean-engines", "--dry-run").stdout
    assert filled(cache)
    assert f"emptied {cache}: 1 file" in app.nox("clean-engines").stdout
    assert not filled(cache)
    assert use(app) == ""


def test_a_folder_that_had_files_is_emptied_only_once_adopted(project):
    data = Path.home() / "photos"
    fill(data)
    project.configure('[[engine-cache]]\ndirs = ["~/photos"]\n')
    assert "--adopt" in use(project, code=2)
    assert "--adopt" in project.nox("clean-engines", code=1).stderr
    assert (
        "is not an engine cache"
        in project.nox("clean-engines", "--adopt", "elsewhere", code=1).stderr
    )
    project.nox("clean-engines", "--adopt", data, "--dry-run")
    use(project, code=2)
    assert filled(data)
    project.nox("clean-engines", "--adopt", data)
    fill(data)
    use(project)
    assert not filled(data)


def test_doctor_names_a_stale_cache_and_leaves_it(app, cache):
    def stale():
        findings = json.loads(app.cli("doctor", "--json", code=None).stdout)["findings"]
        return [each["message"] for each in findings if each["code"] == "engine-stale"]

    assert stale() == []
    app.write("src/convert.rs", "two")
    assert stale() == [f"the engine cache {cache} is stale: src/convert.rs changed"]
    assert filled(cache)


def test_the_unchanged_check_imports_nothing_heavy(app):
    use(app)
    imports = use(app, env={"PYTHONPROFILEIMPORTTIME": 1})
    assert "nox_native.engine_cache.guard" in imports
    assert not [
        name
        for name in ("planner", "hardware", "emptying", "dataclasses", "json")
        if name in imports
    ]


@pytest.mark.wine
def test_a_file_that_windows_holds_open_is_reported_and_the_cache_stays_stale(project, wine):
    project.configure('[[engine-cache]]\ndirs = ["engines"]\nwatch = ["*.rs"]\n')
    project.write("convert.rs", "one")
    command = ("exec", "--", "python", "-c", "")
    wine.cli(*command, cwd=project.root)
    project.write("engines/held", "engine")
    project.write("convert.rs", "two")
    holding = f"from nox_native.cli.main import main; held = open('engines/held'); exit(main(list({command})))"
    assert (
        "stays marked stale" in wine.run("python", "-c", holding, cwd=project.root, code=1).stderr
    )
    project.write("convert.rs", "one")
    assert "did not finish" in wine.cli(*command, cwd=project.root).stderr
    assert not filled(project.root / "engines")


def test_the_python_api_empties_a_stale_cache_too(app, cache):
    app.write("src/convert.rs", "two")
    run([sys.executable, "-c", "import nox_native; nox_native.toolchain()"], cwd=app.root)
    assert not filled(cache)
