"""What a conda channel may answer, and which system its packages are chosen for."""

import pytest
from support.archives import script

CONFIG = 'platforms = ["linux-x86_64"]\n{}\n[tools.widget]\nconda = "widget"'


@pytest.fixture
def widget(project, server):
    project.configure(CONFIG.format(""))

    def publish(version, *depends):
        server.conda("widget", version, {"bin/widget": script(version)}, depends)

    publish("1")
    return publish


def test_only_the_baseline_processor_is_assumed(project, widget):
    widget("2", "__archspec 1.* x86_64")
    widget("3", "__archspec 1.* x86_64_v3")
    assert project.cli("exec", "widget").stdout == "2\n"


def test_the_cuda_setting_chooses_among_cuda_builds(project, widget):
    widget("2", "__cuda >=12")
    widget("3", "__cuda >=13")
    for setting, version in (("cuda = 13", "3"), ("cuda = 12", "2"), ("", "1")):
        project.configure(CONFIG.format(setting))
        assert project.cli("exec", "widget").stdout.strip() == version


def test_a_mirror_may_refuse_what_it_does_not_have(project, server, widget):
    """As an object store does. This one is named by the folder above the channel."""
    server.files = {
        path.replace("/conda/", "/conda/conda-forge/"): data for path, data in server.files.items()
    }
    for path in ("noarch/repodata.json", "noarch/repodata.json.zst", "noarch/widget-1-0.conda"):
        server.refused[f"/conda/{path}"] = 403
    server.refused["/conda/conda-forge/noarch/repodata.json.zst"] = 403
    assert project.cli("exec", "widget").stdout == "1\n"


def test_a_mirror_that_refuses_everything_says_so(project, server, widget):
    server.refused["/conda/noarch/repodata.json"] = 403
    assert "403" in project.cli("lock", code=1).stderr


def test_a_wrong_address_is_not_an_empty_channel(project, server, widget):
    wrong = {"NOX_NATIVE_CONDA_MIRROR": f"{server.url}/typo"}
    assert "there is no conda channel" in project.cli("lock", env=wrong, code=1).stderr


def test_a_withdrawn_package_can_be_locked_anew(project, server, widget):
    project.cli("lock")
    del server.files["/conda/noarch/widget-1-0.conda"]
    widget("2")
    assert "nox -s lock -- --update" in project.cli("exec", "widget", code=1).stderr
    project.cli("lock", "--update")
    assert project.cli("exec", "widget").stdout == "2\n"
