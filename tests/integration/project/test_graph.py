"""Needs, from real cargo and the published crates. Nothing here compiles or installs."""

import tomllib

import pytest
from support.archives import tar

TRTX_8, TRTX_9 = '{ version = "0.8", optional = true }', '{ version = "0.9", optional = true }'


def versions(project, *flags):
    return {name: tool["version"] for name, tool in project.tools(*flags).items()}


@pytest.fixture
def workspace(project):
    project.write(
        "Cargo.toml",
        '[workspace]\nmembers = ["crates/*"]\ndefault-members = ["crates/app"]\nresolver = "2"',
    )
    app = """
    [features]
    real = ["inner/real"]
    fake = ["inner/fake"]
    [dependencies]
    inner = { path = "../inner" }
    [target.'cfg(windows)'.dependencies]
    renamed = { package = "ort", version = "=2.0.0-rc.15", default-features = false, features = ["api-31"] }
    """
    project.crate("app", app, "crates/app")
    inner = f'[features]\nreal = ["dep:trtx"]\nfake = ["real", "trtx/mock"]\n[dependencies]\ntrtx = {TRTX_9}'
    project.crate("inner", inner, "crates/inner", main=None)
    project.crate("other", '[build-dependencies]\nprost-build = "0.14"', "crates/other")
    return project


@pytest.mark.slow
@pytest.mark.long
def test_needs_follow_the_selection(workspace):
    assert versions(workspace, "--no-default-features") == {}
    assert set(versions(workspace, "-p", "other")) == {"protoc"}
    assert versions(workspace, "-F", "real") == {"llvm": "20.1.8", "tensorrt-rtx": "1.7.1.116"}
    assert (
        set(versions(workspace, "-F", "fake"))
        == set(versions(workspace, "--all-features"))
        == {"llvm"}
    )
    assert set(versions(workspace)) == {"llvm", "protoc", "tensorrt-rtx"}
    cross = workspace.tools("-F", "fake", "--target", "x86_64-pc-windows-msvc")
    assert (cross["llvm"]["platform"], cross["onnxruntime"]["platform"]) == (
        "linux-x86_64",
        "windows-x86_64",
    )
    assert cross["onnxruntime"]["version"] == "1.32.0" and cross["onnxruntime"]["needed_by"] == [
        "ort 2.0.0-rc.15"
    ]
    refused = workspace.cli("env", "-F", "real", "--target", "aarch64-apple-darwin", code=2).stderr
    assert "tensorrt-rtx does not exist for macos-arm64" in refused
    assert "feature" in workspace.cli("env", "-F", "nope", code=2).stderr


def test_the_first_run_locks_every_feature_and_platform(workspace):
    workspace.cli("exec", "true")
    text = (workspace.root / "nox-native.lock").read_text()
    locked = {
        (tool["name"], tool["platform"], tool.get("cuda")) for tool in tomllib.loads(text)["tool"]
    }
    assert {("tensorrt-rtx", "windows-x86_64", 12), ("tensorrt-rtx", "linux-aarch64", 13)} <= locked
    assert {("llvm", "macos-arm64", None), ("onnxruntime", "windows-x86_64", None)} <= locked
    workspace.cli("lock")
    assert (workspace.root / "nox-native.lock").read_text() == text and "://" not in text


def test_features_may_choose_between_versions(project):
    features = '[features]\nold = ["trtx/v_1_5"]\nnew = ["trtx/v_1_6"]\n'
    project.crate(
        more=features
        + '[dependencies]\ntrtx = { version = "0.9", optional = true, default-features = false }'
    )
    project.cli("lock")
    for feature, version in (("old", "1.5.0.114"), ("new", "1.6.1.120")):
        assert (
            project.tools("-F", feature, env={"NOX_NATIVE_LOCKED": "1"})["tensorrt-rtx"]["version"]
            == version
        )
    assert (
        "out of date"
        in project.cli("env", "-F", "trtx/v_1_7", code=1, env={"NOX_NATIVE_LOCKED": "1"}).stderr
    )


def test_a_mock_among_the_dev_dependencies_does_not_hide_the_sdk(project):
    project.crate(
        more='[dependencies]\ntrtx = "0.8"\n[dev-dependencies]\ntrtx = { version = "0.8", features = ["mock"] }'
    )
    assert versions(project, "--no-default-features")["tensorrt-rtx"] == "1.6.1.120"


def test_a_change_of_manifest_or_config_is_noticed(workspace):
    offline = {"NOX_NATIVE_OFFLINE": "1"}
    workspace.cli("lock")
    workspace.cli("exec", "true", env=offline)
    workspace.write(
        "crates/inner/Cargo.toml",
        (workspace.root / "crates/other/Cargo.toml").read_text().replace("other", "inner")
        + "\n[features]\nreal = []\nfake = []",
    )
    assert (
        "protoc 33.5 must be downloaded"
        in workspace.cli("exec", "true", code=1, env=offline).stderr
    )


class TestOwnSdk:
    """NVIDIA's archive is behind a login, so these have its layout and empty files."""

    FILES = (
        "TensorRT-RTX-1.6/lib/libtensorrt_rtx.so.1.6.1",
        "TensorRT-RTX-1.6/include/NvInferVersion.h",
    )

    @pytest.fixture
    def project(self, project, real_tools):
        project.crate(more=f"[dependencies]\ntrtx = {TRTX_8}")
        for name in self.FILES:
            project.write(f"sdks/{name}", "")
        return project

    def env(self, project, path, **options):
        project.write("nox-native.local.toml", f'[tools]\ntensorrt-rtx = {{ path = "{path}" }}')
        return project.cli("env", "-F", "trtx", **options) if options else project.env("-F", "trtx")

    @pytest.mark.parametrize("path", ["sdks/TensorRT-RTX-1.6", "sdks", "sdks/TensorRT-RTX-1.6/lib"])
    def test_a_folder_is_found_one_level_off(self, project, path):
        env, root = self.env(project, path), project.root / "sdks/TensorRT-RTX-1.6"
        assert (env["TENSORRT_SDK_DIR"], env["LD_LIBRARY_PATH"].split(":")[0]) == (
            str(root),
            str(root / "lib"),
        )

    def test_an_archive_is_unpacked(self, project, real_tools):
        project.write("sdk.tar.gz", tar(dict.fromkeys(self.FILES, "")))
        assert self.env(project, "sdk.tar.gz")["TENSORRT_SDK_DIR"].startswith(str(real_tools))

    def test_the_wrong_version_or_folder_is_refused(self, project):
        project.write("new/lib/libtensorrt_rtx.so.1.7.1", "")
        assert "holds tensorrt-rtx 1.7.1" in self.env(project, "new", code=2).stderr
        assert "does not hold tensorrt-rtx" in self.env(project, "src", code=2).stderr
