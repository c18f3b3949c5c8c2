import pytest
from hypothesis import given
from hypothesis import strategies as st

from nox_native.base.errors import UsageError
from nox_native.model.crates import Crate
from nox_native.model.targets import Side
from nox_native.project import crate_trees, exec_line
from nox_native.project.selection import of_cargo


@pytest.mark.parametrize(
    ("command", "flags", "dev"),
    [
        ("build --release -F a,b", ["--features=a,b"], False),
        ("build -rvFa -p x --all", ["--features=a", "--package=x", "--workspace"], False),
        ("build -F=a --target=t --target-dir d", ["--features=a", "--target=t"], False),
        ("check --all-targets", [], True),
        ("run --example demo -F a", ["--features=a"], True),
        ("run --bin x -- --features no", [], False),
        ("run input.txt --features no", [], False),
        ("test filter --features a -- --features no", ["--features=a"], True),
        ("build -j 2 --profile p --no-default-features", ["--no-default-features"], False),
    ],
)
def test_cargo_arguments_are_read_as_cargo_reads_them(command, flags, dev):
    subcommand, *arguments = command.split()
    chosen = of_cargo(subcommand, arguments)
    assert (list(chosen.flags), chosen.dev) == (flags, dev)


@given(st.lists(st.text() | st.sampled_from(["cargo", "maturin", "-F", "--", "+"]), min_size=1))
def test_exec_passes_any_command_through(command):
    if command[0] == "cargo":
        command = ["time", *command]
    chosen, _, passed = exec_line.parse(["-F", "a", "--", *command])
    assert (chosen.flags, passed) == (("--features=a",), command)


@pytest.mark.parametrize(
    ("line", "flags"),
    [
        ("cargo test -F a", ["--features=a"]),
        ("-F b -- cargo test -F a", ["--features=b"]),
        ("-p x -- cargo test -F a", ["--package=x", "--features=a"]),
        ("/bin/cargo -q --color never --offline run -F a", ["--offline", "--features=a"]),
        ("cargo.exe +beta --config k=1 doc", ["+toolchain=beta", "--config=k=1"]),
        ("cargo add serde -F derive", []),
        ("cargo", []),
    ],
)
def test_exec_takes_the_flags_of_a_cargo_command(line, flags):
    chosen, guess, _ = exec_line.parse(line.split())
    assert (list(chosen.flags), guess) == (flags, None)


@pytest.mark.parametrize(
    "arguments",
    [[], ["--"], ["--release", "--", "true"], ["-F", "--", "true"], ["--bin", "--", "true"]],
)
def test_exec_refuses_wrong_usage(arguments):
    with pytest.raises(UsageError):
        exec_line.parse(arguments)


@given(
    st.from_regex(r"/[a-z é()|*]{1,12}[a-z]", fullmatch=True),
    st.frozensets(st.from_regex(r"[a-z_+-]{1,8}", fullmatch=True)),
    st.sampled_from(["", " (proc-macro)"]),
    st.sampled_from(["", " (*)"]),
)
def test_a_line_of_cargo_tree_survives_any_folder_name(folder, features, kind, repeated):
    line = f"app v1.0.0+x{kind} ({folder})|{','.join(features)}{repeated}\n"
    side = Side.BUILD if kind else Side.TARGET
    assert crate_trees.parse(line * 2) == (Crate("app", "1.0.0+x", features, folder, side=side),)
