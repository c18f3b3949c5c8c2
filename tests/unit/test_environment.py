import shlex

from hypothesis import given
from hypothesis import strategies as st

from nox_native.base.report import redact
from nox_native.env import edits as edit_types
from nox_native.env import shells
from nox_native.env.edits import (
    AppendFlags,
    PrependPath,
    SetVariable,
    UnsetVariable,
    merge,
    quote_flag,
)
from nox_native.host import activation

CLANG = "BINDGEN_EXTRA_CLANG_ARGS"
names = st.text(st.characters(exclude_characters="\0:;/\\", exclude_categories=["Cs"]), min_size=1)


def apply(edits, inherited, store, *, windows):
    """The changes, without the record of them."""
    changes = edit_types.apply(edits, inherited, store, "/project", windows=windows)
    changes.pop(activation.VARIABLE, None)
    return changes


def activate(project, edits, variables):
    return merge(variables, edit_types.apply(edits, variables, "/s", project, windows=False))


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


texts = st.text("a~,;0\n /", min_size=1, max_size=4)
any_edits = st.lists(
    st.builds(SetVariable, st.sampled_from("AB"), texts)
    | st.builds(UnsetVariable, st.sampled_from("AB"))
    | st.builds(PrependPath, st.sampled_from("PQ"), st.lists(texts, min_size=1, unique=True))
    | st.builds(AppendFlags, st.just("F"), st.lists(texts, min_size=1)),
    unique_by=lambda edit: edit.name,
)


@given(any_edits, any_edits, st.dictionaries(st.sampled_from("ABPQF"), texts.map("users{}".format)))
def test_no_activation_leaves_a_trace_in_the_next(first, second, users):
    alone = activate("/b;", second, users)
    assert activate("/b;", second, activate("/a,", first, users)) == alone
    assert activate("/b;", second, alone) == alone


def test_what_the_user_changed_after_activating_stays():
    shell = activate("/a", [SetVariable("A", "ours"), PrependPath("P", ["/ours"])], {"P": "/old"})
    shell |= {"A": "mine", "P": f"/new:{shell['P']}"}
    assert activate("/b", [], shell) == {"A": "mine", "P": "/new:/old"}


def test_the_same_project_keeps_what_its_other_features_set():
    shell = activate("/a", [SetVariable("A", "feature"), SetVariable("B", "old")], {})
    shell = activate("/a", [SetVariable("B", "new")], shell)
    assert (shell["A"], shell["B"]) == ("feature", "new")
    assert activate("/b", [], shell) == {}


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


def test_a_git_reference_is_no_credential():
    text = redact("https://example.com/x.git?branch=main&key=k and ssh://example.com/y?rev=1a")
    assert text == "https://example.com/x.git?branch=main&*** and ssh://example.com/y?rev=1a"


def test_a_batch_file_leaves_the_code_page_only_when_it_must():
    assert shells.batch_file("@set A=é\r\n", 437) == b"@set A=\x82\r\n"
    assert (
        shells.batch_file("@set A=日\r\n", 437)
        == "@chcp 65001 >nul\r\n@set A=日\r\n@chcp 437 >nul\r\n".encode()
    )
