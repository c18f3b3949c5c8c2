"""A package index may word its page in any way that pip takes."""

import json

import pytest

from nox_native.base.errors import NoxNativeError
from nox_native.sources.index_pages import IndexFile, list_files
from nox_native.sources.index_settings import Index
from nox_native.sources.network import network_for

WHEEL = "a_b-1.0+x-py3-none-any.whl"
QUOTED = WHEEL.replace("+", "%2B")
JSON = "application/vnd.pypi.simple.v1+json"


def listed(server, tmp_path, page, kind="text/html"):
    server.files["/simple/a-b/"] = page.encode()
    server.type_of_pages = kind
    return list_files(Index(f"{server.url}/simple/"), "A_b", network_for(tmp_path))


@pytest.mark.parametrize(
    ("head", "folder"),
    [
        ("", "/simple/a-b"),
        ('\ufeff<meta name="pypi:repository-version" content="1.9">', "/simple/a-b"),
        ('<BASE href="/elsewhere/">', "/elsewhere"),
    ],
)
def test_html(server, tmp_path, head, folder):
    page = f'{head}<a href="{QUOTED}?a=1&amp;b=2#sha256=AB" data-yanked>{WHEEL}</a>'
    url = f"{server.url}{folder}/{QUOTED}?a=1&b=2"
    assert listed(server, tmp_path, page) == [IndexFile(WHEEL, url, "ab", 0, True)]


def test_json(server, tmp_path):
    file = {"filename": WHEEL, "url": f"/{QUOTED}", "hashes": {}, "size": 7, "yanked": False}
    found = listed(server, tmp_path, json.dumps({"files": [file]}), f"{JSON}; charset=utf-8")
    assert found == [IndexFile(WHEEL, f"{server.url}/{QUOTED}", "", 7, False)]


def test_a_link_to_a_place_on_the_page_is_no_fault(server, tmp_path):
    found = listed(server, tmp_path, f'<a href="#top">up</a><a href="{QUOTED}">{WHEEL}</a>')
    assert WHEEL in [file.filename for file in found]


@pytest.mark.parametrize(
    ("page", "kind"), [("{", JSON), ("[]", JSON), ('{"files": [1]}', JSON), ("x", "image/png")]
)
def test_what_is_no_such_page_is_named(server, tmp_path, page, kind):
    with pytest.raises(NoxNativeError, match="is not a page of a package index"):
        listed(server, tmp_path, page, kind)
