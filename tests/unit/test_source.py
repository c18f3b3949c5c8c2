"""Rules for the source that no linter checks. docs/architecture.md gives the reasons."""

import ast
import tomllib
from collections import Counter
from pathlib import Path

import nox_native
from nox_native.model import catalogue_files, packages, recipe_files
from nox_native.project import exec_line

PACKAGE = Path(nox_native.__file__).parent
MODULES = {
    path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_bytes())
    for path in PACKAGE.rglob("*.py")
}


def nodes(kind, leave_out=()):
    for name, module in MODULES.items():
        if not name.startswith(leave_out):
            yield from ((name, node) for node in ast.walk(module) if isinstance(node, kind))


def test_no_two_classes_share_a_name():
    counts = Counter(node.name.lstrip("_") for _, node in nodes(ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


def test_only_recipes_name_tools_crates_and_their_variables():
    known = set()
    for recipe in recipe_files.shipped().values():
        known |= {recipe.name, *recipe.unless, *(rule.crate for rule in recipe.rules)}
        known |= set(recipe.engines.crates if recipe.engines else ())
        for source in recipe.sources:
            known |= {*source.exports.env, *source.exports.flags, *source.exports.scripts}
    known -= {
        packages.RUST,
        packages.GCC,
        packages.SCCACHE,
        packages.UV,
        exec_line.MATURIN,
    }  # nox-native runs these itself
    known.remove("RUSTC_WRAPPER")  # cargo's own
    exempt = ("engines/", "wheels/", "diagnose/probes/", "cli/", "model/lockfile_format_1.py")
    constants = nodes(ast.Constant, leave_out=exempt)
    assert [(name, node.value) for name, node in constants if node.value in known] == []


def test_only_the_front_ends_read_the_current_folder():
    attributes = nodes(ast.Attribute, leave_out=("cli/", "__init__.py", "backend.py"))
    assert [name for name, node in attributes if node.attr in ("cwd", "getcwd")] == []


def test_a_package_holds_no_code_of_its_own():
    inits = [name for name in MODULES if name.endswith("/__init__.py")]
    assert inits and [name for name in inits if len(MODULES[name].body) != 1] == []


def test_every_rule_states_the_revision_that_first_had_it():
    """A rule that claimed to be older than it is would fail locked runs."""
    listed = tomllib.loads((Path(__file__).parent / "data/released_rules.toml").read_text())
    for recipe in recipe_files.shipped().values():
        for rule in recipe.rules:
            asks = (recipe.name, rule.versions, "for", rule.crate, rule.crate_versions)
            assert " ".join(filter(None, (*asks, *rule.features))) in listed[str(rule.since)]
        for name in {name for source in recipe.sources for name in source.requires}:
            assert any(f"{name} for the tool {recipe.name}" in rules for rules in listed.values())


def test_no_rule_of_the_catalogue_claims_to_be_older_than_it_is():
    rules = [rule for entry in catalogue_files.entries().values() for rule in entry.rules]
    assert sum(rule.since <= 2 for rule in rules) == 190
