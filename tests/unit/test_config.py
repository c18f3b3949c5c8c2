import codecs

import pytest

from nox_native.base.errors import UsageError
from nox_native.host.platforms import LINUX, MACOS, WINDOWS
from nox_native.project.discovery import find_project

HASH = "a" * 64


def load(folder, text, name="nox-native.toml"):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return find_project(folder)


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
    ],
)
@pytest.mark.parametrize(
    ("name", "table"), [("nox-native.toml", "tools"), ("pyproject.toml", "tool.nox-native.tools")]
)
def test_files_as_windows_saves_them(tmp_path, encode, name, table):
    assert (
        load(tmp_path, encode(f'# é\n[{table}]\nllvm = "20"\n'), name).config.tools["llvm"].version
        == "20"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("featurs = []", "did you mean `features`"),
        ("mock_features = []", "did you mean `mock-features`"),
        ('[tools]\nlvm = "20"', "did you mean `llvm`"),
        ('[tools]\nllvm = { verison = "20" }', "did you mean `version`"),
        ('platforms = ["windows-x64"]', "did you mean `windows-x86_64`"),
        ("[tools]\nonnxruntime = 1.20", "put it in quotes"),
        ('[tools]\nllvm = "latest"', 'write "default"'),
        ("cuda = 11", "12 or 13"),
        ('sccache = "yes"', "true or false"),
        ("features = [1]", "text in quotes"),
        ('manifest = "no/Cargo.toml"', "does not exist"),
        ('[tools.x]\nurl = "https://example.com/x.zip"', "sha256"),
        (f'[tools.x]\nurl = "x.zip"\nsha256 = "{HASH}"', "use `path`"),
        ('[tools.x]\npypi = "x"\nconda = "x"', "keep one"),
        ('[tools.x]\npypi = "x"\nbin = ["../.."]', "not inside the tool"),
        ('[tools.x]\npypi = "x"\nenv = { "A;b" = "c" }', "not a variable's name"),
        ('[tools.x]\npypi = "x"\nenv = { PATH = "c" }', "under `bin`"),
        ('[tools."../x"]\npypi = "x"', "not a usable name"),
        ('[tools]\ntensorrt-rtx = { path = "C:\\TensorRT" }', "forward slashes"),
        ("<<<<<<< ours\ncuda = 12\n=======\n>>>>>>> theirs\n", "merge conflict"),
        ("[tool.nox-native]\ncuda = 12", "keys at the top"),
        ('home = "/elsewhere"', "not a known key"),
        (b"# caf\xe9\n", "save it as UTF-8"),
    ],
)
def test_a_mistake_names_its_fix(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        load(tmp_path, text)


def test_the_local_file_wins_but_is_kept_apart(tmp_path):
    (tmp_path / "nox-native.local.toml").write_text("cuda = 12\n[tools.node]\nalways = true\n")
    found = load(tmp_path, 'cuda = 13\n[tools]\nnode = "22"\n')
    assert (
        found.config.cuda,
        found.config.tools["node"].always,
        found.config.tools["node"].version,
    ) == (
        12,
        True,
        "22",
    )
    assert (found.shared_config.cuda, found.shared_config.tools["node"].always) == (13, False)


def test_an_own_tool_may_differ_by_platform(tmp_path):
    text = f"""
    [tools.x]
    url = {{ linux-x86_64 = "https://example.com/x.tgz" }}
    sha256 = {{ linux-x86_64 = "{HASH}" }}
    windows-x86_64 = {{ pypi = "x", bin = "Scripts" }}
    """
    recipe = load(tmp_path, text).config.packages["x"]
    seen = [
        [(each.kind, each.exports.bin) for each in recipe.sources_for(p)]
        for p in (LINUX, WINDOWS, MACOS)
    ]
    assert seen == [[("url", ("bin",))], [("pypi", ("Scripts",))], []]


def test_the_project_is_found_from_below(tmp_path):
    for folder, text in (
        ("rust", '[workspace]\nmembers = ["a"]'),
        ("rust/a", "[package]"),
        ("other", "[package]"),
    ):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "Cargo.toml").write_text(text)
    assert load(tmp_path, 'manifest = "rust/Cargo.toml"').manifest == tmp_path / "rust/Cargo.toml"
    member = find_project(tmp_path / "rust/a")
    assert (member.root, member.manifest) == (tmp_path, tmp_path / "rust/a/Cargo.toml")
    assert find_project(tmp_path / "other").root == tmp_path / "other"


@pytest.mark.parametrize(
    "template",
    [
        "manifest = {}",
        "[tools.tensorrt-rtx]\npath = {}",
        '[tools.x]\npypi = "x"\nbin = {}',
        '[tools.x]\npypi = "x"\nlib = [{}]',
        '[tools.x]\npypi = "x"\nwindows-x86_64.bin = {}',
        "[tools.x]\nurl = {}",
        "[[engine]]\nmodel = {}",
        '[[engine]]\nmodel = "m"\nout = {}',
        "[[engine-cache]]\ndirs = [{}]",
        '[[engine-cache]]\ndirs = ["d"]\nwatch = [{}]',
    ],
)
@pytest.mark.parametrize("name", ["trt", "new", "bin", "files", "release", "sdk"])
def test_a_backslash_that_toml_takes_for_an_escape_is_refused(tmp_path, template, name):
    advice = "forward slashes" if name == "sdk" else f'write "cache/{name}"'
    with pytest.raises(UsageError, match=advice):
        load(tmp_path, template.format(f'"cache\\{name}"'))


def test_a_variable_may_hold_a_tab_unless_it_is_a_path(tmp_path):
    tool = '[tools.x]\npypi = "x"\nenv.A = '
    assert load(tmp_path, tool + r'"a\tb"')
    with pytest.raises(UsageError, match=r"\{root\}/tools"):
        load(tmp_path, tool + r'"{root}\tools"')
