"""Text on its way into a runner's commands, a job summary, docker's options and out of sccache's variables."""

import csv
import html
import re
from urllib.parse import quote, unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.cli.github import annotations
from nox_native.model.findings import Finding, to_json
from nox_native.run import sccache
from nox_native.wheels import matrix_child

TEXT = st.text(st.sampled_from("a é%0A:,|`*<>&#;[]\\\"'$\r\n"), min_size=1)


@given(TEXT, TEXT)
def test_an_annotation_is_one_command_that_holds_the_text(code, message):
    line = annotations.annotation(Finding(code, "info", message))
    title, text = re.fullmatch(r"::notice title=([^:,\r\n]*)::([^\r\n]*)", line).groups()
    assert (unquote(title), unquote(text)) == (code, message)


@given(TEXT)
def test_a_summary_cell_holds_the_text_and_no_markup(message):
    (row,) = annotations.job_summary([Finding("code", "error", message, "fix")]).splitlines()[4:5]
    cell = row.split("|")[3][1:-1]
    assert not re.search(r"[`*<\[\\]", cell.replace("<br>", ""))
    assert html.unescape(cell.replace("<br>", "\n")) == re.sub(r"\r\n?", "\n", message)


def test_doctors_report_is_read_back():
    findings = [Finding("library-missing", "error", "gone", "get it")]
    assert annotations.parse(to_json(findings)) == findings
    assert (
        annotations.annotation(findings[0]) == "::error title=library-missing::gone%0Afix: get it"
    )
    assert annotations.job_summary([]) == "### nox-native doctor: no problem found\n\n"


@pytest.mark.parametrize("data", [b"", b"[]", b"\xff", b'{"findings": [{}]}', b'{"findings": 1}'])
def test_what_is_no_report(data):
    with pytest.raises(NoxNativeError, match="not a report"):
        annotations.parse(data)


@given(TEXT)
def test_a_mount_holds_any_path(path):
    (fields,) = csv.reader([matrix_child.mount(path).removeprefix("--mount=")])
    assert fields == ["type=bind", f"source={path}", f"target={path}", "readonly"]


@given(TEXT, st.sampled_from(["redis://", "rediss://", ""]), st.sampled_from(["", ":7000"]))
def test_an_endpoint_is_found_behind_any_password(password, scheme, port):
    value = f"{scheme}me:{quote(password, safe='')}@cache.example{port}/2"
    assert sccache.parse_endpoint("X", value, 6379) == ("cache.example", 7000 if port else 6379)


def test_endpoints_that_are_not_addresses():
    assert (
        sccache.parse_endpoint("X", " ", 1)
        is sccache.parse_endpoint("X", "unix:///run/redis", 1)
        is None
    )
    with pytest.raises(UsageError, match="X is not an address"):
        sccache.parse_endpoint("X", "redis://host:port", 1)
