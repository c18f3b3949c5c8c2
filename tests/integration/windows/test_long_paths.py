"""The git setting and its undo record, with real git under a temporary home. Git for Windows is not to be had here."""

import json
from pathlib import Path

import pytest
from support import program

from nox_native.base.errors import NoxNativeError
from nox_native.windows.long_paths import UndoRecord, turn_on, undo
from nox_native.windows.switches import GitSwitch


@pytest.fixture
def gitconfig(monkeypatch):
    program("git")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(Path.home() / ".gitconfig"))
    return Path.home() / ".gitconfig"


@pytest.mark.parametrize("before", ["[user]\n\tname = Zoë\n", "[core]\n\tlongpaths = false\n"])
def test_it_is_set_once_and_undone(gitconfig, home, before):
    gitconfig.write_text(before)
    git, record = GitSwitch(), UndoRecord(home)
    assert turn_on(git, record, dry_run=True).state == "would do"
    assert gitconfig.read_text() == before and not home.exists()
    assert [turn_on(git, record, dry_run=False).state for _ in range(2)] == ["done", "already fine"]
    assert "longpaths = true" in gitconfig.read_text()
    assert [undo(git, record, dry_run=False).state for _ in range(2)] == ["done", "already fine"]
    assert gitconfig.read_text() == before and not record.path.exists()


def test_a_refused_write_leaves_no_record(gitconfig, home):
    gitconfig.with_name(".gitconfig.lock").touch()
    item = turn_on(GitSwitch(), UndoRecord(home), dry_run=False)
    assert (item.state, item.fix) == ("needs you", "git config --global core.longpaths true")
    assert not UndoRecord(home).path.exists()


def test_undo_reads_format_1_and_keeps_a_later_choice(gitconfig, home):
    gitconfig.write_text("[core]\n\tlongpaths = off\n")
    home.mkdir()
    (home / "undo.json").write_text(
        json.dumps({"version": 1, "before": {"git core.longpaths": []}})
    )
    assert "stays so" in undo(GitSwitch(), UndoRecord(home), dry_run=False).evidence
    assert "off" in gitconfig.read_text()


@pytest.mark.parametrize("text", ["{", '{"version": 2}'])
def test_an_unreadable_record_changes_nothing(gitconfig, home, text):
    home.mkdir()
    (home / "undo.json").write_text(text)
    with pytest.raises(NoxNativeError, match=r"undo\.json"):
        turn_on(GitSwitch(), UndoRecord(home), dry_run=False)
    assert not gitconfig.exists()


def test_another_system_is_told_to_use_setup(project):
    assert "nox -s setup" in project.cli("setup-windows", code=2).stderr
