import shlex

from hypothesis import given
from hypothesis import strategies as st

from nox_native.base.report import redact
from nox_native.model.edits import AppendFlags, PrependPath, UnsetVariable, apply, quote_flag
from nox_native.plan import shells

CLANG = "BINDGEN_EXTRA_CLANG_ARGS"
names = st.text(st.characters(exclude_characters="\0:;/\\", exclude_categories=["Cs"]), min_size=1)


def edits(store, folder="llvm-1", from_cargo=""):
    return [
        PrependPath("PATH", [f"{store}/{folder}/bin"]),
        AppendFlags(CLANG, [f"-resource-dir={store}/{folder}/resource"], from_cargo),
        UnsetVariable("OLD"),
    ]


@given(names, st.lists(names), st.text())
def test_twice_and_after_another_project_is_the_same_as_once(name, path, arguments):
    store, start = f"/{name}/tools", {"PATH": ":".join(path), CLANG: arguments.strip()}
    once = apply(edits(store), start, store, windows=False)
    other = apply(edits(store, "llvm-2"), start, store, windows=False)
    assert (
        apply(edits(store), once, store, windows=False)
        == once
        == apply(edits(store), other, store, windows=False)
    )


@given(st.text(st.characters(exclude_characters="$`")))
def test_a_quoted_argument_is_one_word(text):
    assert shlex.split(quote_flag(text)) == [text]


def test_the_users_clang_arguments_survive_wherever_they_are():
    ours = '"-resource-dir=/s/llvm-1/resource"'
    changes = apply(
        edits("/s"), {CLANG: "-DA", f"{CLANG}_x86_64": "-DB", "OLD": "1"}, "/s", windows=False
    )
    assert (changes[CLANG], changes[f"{CLANG}_x86_64"], changes["OLD"]) == (
        f"-DA {ours}",
        f"-DB {ours}",
        None,
    )
    assert CLANG not in apply(edits("/s", from_cargo="-DC"), {}, "/s", windows=False)


def test_windows_ignores_case_and_quotes():
    inherited = {"Path": r'C:\Windows;"c:\STORE\a\bin\";C:\store\old\bin'}
    changes = apply(
        [PrependPath("PATH", [r"C:\store\a\bin"])], inherited, r"C:\store", windows=True
    )
    assert changes == {"PATH": r"C:\store\a\bin;C:\Windows"}


def test_a_value_cannot_end_its_github_block():
    variables, path = shells.github(
        [PrependPath("PATH", ["/a", "/b"])], {"A": "x\nNOX_NATIVE_END\nB=1", "PATH": "", "C": None}
    )
    assert (variables, path) == (
        "A<<NOX_NATIVE_END_\nx\nNOX_NATIVE_END\nB=1\nNOX_NATIVE_END_\nC=\n",
        "/b\n/a\n",
    )


def test_credentials_are_hidden_wherever_an_address_holds_them():
    text = redact("see https://me:p@ss@example.com/t/abcdefgh-1/x?token=hunter2&sig=zzz now")
    assert text == "see https://***@example.com/t/***/x?***&*** now"


def test_a_batch_file_leaves_the_code_page_only_when_it_must():
    assert shells.batch_file("@set A=é\r\n", 437) == b"@set A=\x82\r\n"
    assert (
        shells.batch_file("@set A=日\r\n", 437)
        == "@chcp 65001 >nul\r\n@set A=日\r\n@chcp 437 >nul\r\n".encode()
    )
