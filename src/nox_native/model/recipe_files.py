"""Read the recipes in `toolchains/`."""

from __future__ import annotations

import functools
import re
from pathlib import Path

from nox_native.base.toml_files import Table, read_shipped_toml
from nox_native.host.platforms import PLATFORMS
from nox_native.model.packages import Exports, HostSigns, Layout, Package, Source
from nox_native.model.rules import FIRST_REVISION, Rule, Variables

# A wheel has the recipes inside the package. A checkout has them at its top.
_PACKAGE = Path(__file__).parents[1]
IN_CHECKOUT = not (_PACKAGE / "toolchains").is_dir()
FOLDER = (_PACKAGE.parents[1] if IN_CHECKOUT else _PACKAGE) / "toolchains"

SOURCE_KINDS = ("pypi", "conda", "cargo", "url")
PACKAGE_MANAGERS = ("apt", "dnf", "brew", "vcpkg")
SIGN_KEYS = ("variables", "pkg-config", "link", "programs", "try-with", "files", *PACKAGE_MANAGERS)
_NOT_INHERITED = ("needed-by", "probe", "provider-features")
_LISTS_OF_A_RULE = (
    "features",
    "with-features",
    "unless-features",
    "unless-crates",
    "with-tools",
    "unless-tools",
    "opens",
    "systems",
    "asks",
)
_SOURCE_KEYS = (
    *SOURCE_KINDS,
    *("platforms", "targets", "cuda", "sha256", "conda-alone", "conda-without", "version-from"),
    *("dependencies", "per-python", "publisher", "third-party", "license", "requires"),
    *("files", "aliases", "writes", "scripts", "max-unpacked-mb", "providers", "components"),
    *("bin", "lib", "env", "flags", "provides", "beside-programs", "library", "since"),
)


@functools.cache
def shipped() -> dict[str, Package]:
    """Read every recipe that comes with nox-native."""
    recipes = {}
    for path in sorted(FOLDER.glob("*.toml")):
        recipes[path.stem] = parse_recipe(path.stem, _read_with_inherited_keys(path))
    return recipes


def _read_with_inherited_keys(path: Path) -> Table:
    table = Table(read_shipped_toml(path), path)
    if base := table.get("based-on", ""):
        for key, value in _read_with_inherited_keys(FOLDER / f"{base}.toml").values.items():
            if key not in _NOT_INHERITED:
                table.values.setdefault(key, value)
    return table


def parse_recipe(name: str, table: Table) -> Package:
    table.table("host").allow_only(SIGN_KEYS)
    defaults = {key: value for key, value in table.values.items() if key in _SOURCE_KEYS}
    sources = [parse_source(with_defaults(source, defaults)) for source in table.tables("source")]
    rules = [parse_rule(rule) for rule in table.tables("needed-by")]
    signs = parse_signs(table.table("host"))
    own_keys = table.values.keys() - {*defaults, "source", "needed-by", "host"}
    rest = Table({key: table.values[key] for key in own_keys}, table.file)
    return rest.convert(Package, name=name, sources=sources, rules=rules, signs=signs)


def with_defaults(table: Table, defaults: dict[str, object]) -> Table:
    """Fill in the keys that a table lacks. Where both have a sub-table, the two are merged."""
    values = {**defaults, **table.values}
    for key, default in defaults.items():
        if isinstance(default, dict) and isinstance(table.values.get(key), dict):
            values[key] = {**default, **table.values[key]}
    return Table(values, table.file, table.prefix)


def parse_source(table: Table) -> Source:
    table.allow_only(_SOURCE_KEYS)
    kind = _source_kind(table)
    exports = Exports(
        bin=_relative_paths(table, "bin"),
        lib=_relative_paths(table, "lib"),
        env=parse_variables(table.table("env")),
        flags=table.lists_by_key("flags"),
        provides=_relative_paths(table, "provides"),
        beside_programs=_relative_paths(table, "beside-programs"),
        scripts=table.text_by_key("scripts"),
        library=table.get("library", False) if "library" in table.values else None,
    )
    files = table.text_by_key("files")
    layout = Layout(
        files=files,
        aliases=table.text_by_key("aliases"),
        scripts=table.text_by_key("writes"),
        anchors=() if files else _top_folders(exports),
    )
    publisher = table.get("publisher", "conda-forge" if "conda" in table.values else "")
    if kind == "cargo":
        publisher = publisher or "built from source"
    if table.get("third-party", False):
        publisher += " (third party)"
    return Source(
        platforms=table.choices("platforms", PLATFORMS) or tuple(PLATFORMS),
        cuda=table.get("cuda", 0),
        targets=table.list_of("targets", str),
        kind=kind,
        specs=table.list_of(kind, str),
        sha256=table.get("sha256", "").strip().lower().removeprefix("sha256:"),
        conda_alone=table.list_of("conda-alone", str),
        conda_without=table.list_of("conda-without", str),
        dependencies=table.list_of("dependencies", str),
        per_python=table.list_of("per-python", str),
        version_from=table.get("version-from", ""),
        publisher=publisher,
        license=table.get("license", ""),
        requires=table.list_of("requires", str),
        max_unpacked_mb=table.get("max-unpacked-mb", 0),
        since=table.get("since", FIRST_REVISION),
        providers=table.list_of("providers", str),
        components=table.list_of("components", str),
        layout=layout,
        exports=exports,
    )


def _source_kind(table: Table) -> str:
    """Return one of `SOURCE_KINDS`, or "" for a tool that only has a `path`."""
    kinds = [kind for kind in SOURCE_KINDS if kind in table.values]
    if len(kinds) > 1:
        table.fail("", f"has both {kinds[0]} and {kinds[1]}", "keep one of them")
    if kinds:
        return kinds[0]
    return "conda" if "conda-alone" in table.values else ""


def _top_folders(exports: Exports) -> tuple[str, ...]:
    """List the top-level folders of the tool that its exports name."""
    paths = [*exports.bin, *exports.lib]
    for value in exports.env.values():
        paths += re.findall(r"\{root\}/([^/]+)", value or "")
    return tuple(sorted({path.split("/")[0] for path in paths}))


def _relative_paths(table: Table, key: str) -> tuple[str, ...]:
    paths = []
    for written in table.paths(key):
        path = written.replace("\\", "/").removeprefix("{root}/").removeprefix("./")
        if re.search(r"^/|[:;]|(^|/)\.\.(/|$)", path):
            fix = 'write a relative folder, such as "bin"'
            table.fail(key, f"has {path!r}, which is not inside the tool", fix)
        paths.append(path)
    return tuple(paths)


def parse_variables(table: Table) -> Variables:
    variables: Variables = {}
    for name, value in table.values.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name.replace("{TRIPLE}", "_")):
            table.fail(name, "is not a variable's name", "use letters, digits and underscores")
        if name.upper() in ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"):
            fix = "list the folders under `bin` or `lib`"
            table.fail(name, "would replace the whole search path", fix)
        if value is False:
            variables[name] = None
        elif "\0" in table.get(name, ""):
            table.fail(name, "holds a NUL, which no variable can", "remove it")
        elif re.match(r"\{root\}([\x08-\r]|[/\\][^ {]*$)", value):  # one path, and no other text
            variables[name] = table.path(name)
        else:
            variables[name] = value
    return variables


def parse_rule(table: Table) -> Rule:
    lists = {key: table.list_of(key, str) for key in table.values if key in _LISTS_OF_A_RULE}
    return table.convert(Rule, env=parse_variables(table.table("env")), **lists)


def parse_signs(table: Table) -> HostSigns:
    return HostSigns(
        variables=table.list_of("variables", str),
        modules=table.list_of("pkg-config", str),
        link=table.get("link", ""),
        programs=table.list_of("programs", str),
        try_with=table.list_of("try-with", str),
        files=table.list_of("files", str),
        host_packages={key: table.get(key, "") for key in PACKAGE_MANAGERS if key in table.values},
    )
