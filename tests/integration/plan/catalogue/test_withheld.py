"""Real crates in a bare container, without the library that they need, and what we then say."""

import pytest
from support.catalogue import CASES, proven_by, write_case

SAMPLES = ["alsa", "libpq", "capnp"]
# These build scripts fail without a word of what they lack, so their last words are all there is.
SAY_NOTHING_OF_IT = ["icu", "portaudio"]
# Without the library this crate builds its own, which lacks something else.
LACKS_INSTEAD = {"glfw": "wayland"}
BUILD = "nn build >/app/build.log 2>&1 || true"


def lanes(name):
    return pytest.param(name, marks=pytest.mark.docker if name in SAMPLES else ())


@pytest.mark.catalogue
@pytest.mark.parametrize("name", [lanes(name) for name in CASES])
def test_a_failed_build_names_the_entry_to_add(name, project, in_bare_container):
    write_case(project, name)
    withheld = {entry for entry, _ in proven_by(name)} - {"pkg-config"}
    tools = "".join(f"{entry} = false\n" for entry in withheld)
    project.configure(f'[tools]\npkg-config = "default"\n{tools}')
    in_bare_container(project, BUILD, timeout=3000)

    log = (project.root / "build.log").read_text()
    _, _, findings = log.partition("nox-native recognises this failure:")
    if name in SAY_NOTHING_OF_IT:
        assert "error[build-script-failed]" in findings, log
        return
    expected = [LACKS_INSTEAD[name]] if name in LACKS_INSTEAD else withheld
    assert any(f"`nox-native add {entry}`" in findings for entry in expected), log
    assert "nox -s" not in findings


@pytest.mark.docker
@pytest.mark.catalogue
def test_the_advice_mends_the_build(project, in_bare_container):
    write_case(project, "alsa")
    project.configure("[tools]\nalsa = false")
    script = "if nn doctor || nn build; then exit 1; fi; nn add alsa; nn run"
    done = in_bare_container(project, script, timeout=3000)
    assert "error[dev-package-missing]" in done.stdout
    assert done.stdout.splitlines()[-1] == "called"
