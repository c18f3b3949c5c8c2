"""Files past the limits are refused, and real ones never are."""

import tomllib
from pathlib import Path

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from nox_native.base import limits, report
from nox_native.base.toml_files import parse_toml, read_foreign_toml

PATH = Path("some.toml")
PAST = {
    "dotted key": "a." * 20_000 + "a = 1",
    "quoted dotted key": '"a".' * 40 + "a = 1",
    "header": "[" + "a . " * 40 + "a]",
    "arrays": "a = " + "[" * 5000 + "]" * 5000,
    "shallower arrays": "a = " + "[" * 40 + "]" * 40,
    "inline tables": "a = " + "{ a.a.a = " * 20 + "1" + "}" * 20,
    "values": "a = [" + "1," * 300_000 + "]",
    "number": "a = 0x" + "f" * 5000,
}
TRICKY_TEXT = st.lists(st.sampled_from([".a" * 40, '"', "'", '"""', "'''", "\\", "#", "\n", "["]))


@pytest.mark.parametrize("kind", PAST)
def test_toml_past_a_limit_is_refused_also_if_another_programs(tmp_path, kind):
    path = tmp_path / "Cargo.toml"
    path.write_text(PAST[kind])
    with pytest.raises(limits.LimitError, match=r"Cargo\.toml .* past the limit"):
        read_foreign_toml(path)


@given(TRICKY_TEXT.map("".join), st.booleans())
def test_what_text_and_comments_hold_does_not_count(text, multiline):
    quoted = tomlkit.string(text, multiline=multiline).as_string()
    toml = f"a = {quoted} # {text.replace(chr(10), '')}\nb = '''\n{'.' * 40}''''\n"
    assert parse_toml(toml.encode(), PATH, "") == tomllib.loads(toml)
    with pytest.raises(limits.LimitError):
        limits.check_toml(toml + PAST["header"], PATH)


def test_a_record_that_is_too_deep_counts_as_damaged(tmp_path):
    (tmp_path / "record").write_text("[" * 100_000)
    with pytest.raises(ValueError, match="nested"):
        limits.read_json(tmp_path / "record")


def test_an_endless_stream_is_cut_off():
    with pytest.raises(limits.LimitError, match=r"page is larger than 1\.0 kB"):
        list(limits.within(1000, iter(lambda: b"x", None), "page"))


def test_a_huge_value_is_not_printed_whole(capsys):
    report.say(f"`cuda` cannot be {'x' * 100_000}.\n  fix: write 13")
    said = capsys.readouterr().err
    assert len(said) < 1000 and said.startswith("`cuda`") and said.endswith("x.\n  fix: write 13\n")
