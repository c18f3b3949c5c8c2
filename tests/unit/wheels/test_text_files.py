import ast
import configparser
import email

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nox_native.wheels.portable import text_files

PROLOGUES = [
    "",
    "# only a comment",
    '"""Doc.\n\nMore é."""',
    "#!python\n\n'doc'\nfrom __future__ import (\n annotations)",
]
BODIES = ["", "x = 1", "@decorator\ndef f(): pass", "# note\nimport os\n'not a docstring'"]


@given(
    st.sampled_from(PROLOGUES),
    st.sampled_from(BODIES),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_the_call_comes_first_and_nothing_else_changes(prologue, body, newline, encoding):
    source = "\n".join(filter(None, [prologue, body])).replace("\n", newline).encode(encoding)
    changed = text_files.call_first(source, "hook()")
    compile(changed, "changed", "exec")
    before, after = (
        [ast.unparse(node) for node in ast.parse(each).body] for each in (source, changed)
    )
    assert after.index("hook()") == len(ast.parse(prologue).body)
    after.remove("hook()")
    assert after == before


def test_a_statement_that_shares_the_docstrings_line():
    assert (
        text_files.call_first('"é"; import x\n'.encode(), "hook()").decode()
        == '"é"; hook(); import x\n'
    )


def test_a_declared_encoding_stays_in_force():
    changed = text_files.call_first(b"# coding: latin-1\nx = '\xe9'\n", "hook()")
    assert ast.unparse(ast.parse(changed)) == "hook()\nx = 'é'"


@pytest.mark.parametrize("rest", [b"", b"\n", b"\nLicense: a\n  \n  b\n\nRequires-Dist: a==1\n"])
def test_requirements_join_the_headers(rest):
    before = b"Metadata-Version: 2.4\nName: x\nRequires-Dist: b==2\nVersion: 1" + rest
    after = email.message_from_bytes(text_files.with_requirements(before, ["a==1", "b==2"]))
    assert after.get_all("Requires-Dist") == ["b==2", "a==1"]
    assert after.get_payload() == email.message_from_bytes(before).get_payload()


@pytest.mark.parametrize(
    "before", ["", "[gui_scripts]\ng=g:g", "[other]\no=o:o\n[console_scripts]\nold=o:main\n"]
)
def test_scripts_join_the_entry_points(before):
    old, new = configparser.ConfigParser(), configparser.ConfigParser()
    old.read_string(before)
    new.read_string(text_files.with_scripts(before, {"a-b": "m:run_0"}))
    old.read_dict({"console_scripts": {"a-b": "m:run_0"}})
    assert new == old
