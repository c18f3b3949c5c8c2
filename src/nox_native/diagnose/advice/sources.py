"""Say how to get a library or a program: from us, from the host's packages, or from a crate."""

from __future__ import annotations

from nox_native.base.records import replace
from nox_native.diagnose import knowledge
from nox_native.diagnose.advice import names
from nox_native.diagnose.advice.names import Known
from nox_native.diagnose.advice.setting import Setting
from nox_native.host import platforms, system_packages
from nox_native.plan.advice import commands_with_compiler, install_commands

_OR = "\nor "


def for_program(name: str, setting: Setting) -> str:
    known = names.program(name)
    if known is None:
        return _text("unknown-program", setting).format(name=name)
    on_this_machine = replace(setting, target="")
    return _ways(known, on_this_machine) or _text("unknown-program", setting).format(name=name)


def for_library(known: Known | None, file: str, setting: Setting, crate: str = "") -> str:
    """`file` is what the build looked for, which leads to the package of an unknown library."""
    if setting.target:
        ways = [*_from_us(known, setting), *_features(known, crate)]
        return _OR.join([*ways, _for_target(known, file, setting)])
    ways_to_known = _ways(known, setting, crate) if known else ""
    ways_to_any = _text("unknown-library", setting).format(file=file)
    return ways_to_known or f"{ways_to_any}\n{_text('made-here', setting)}"


def for_loader(file: str, setting: Setting) -> str:
    """Say how to get a library that a program needs in order to start."""
    known = names.library(file)
    commands = _hosts_commands(known, setting) if known else ""
    get = (
        f"install it (this system's version comes with {commands})"
        if commands
        else "install the package that has it"
    )
    if known and setting.in_session and _can_add(known, setting):
        get = f"run `nox-native add {known.add}` and build again, or {get}"
    return _text("loader", setting).format(get=get)


def _can_add(known: Known, setting: Setting) -> bool:
    is_offered = bool(known.add) and setting.system in known.add_on
    return is_offered and known.add not in setting.our_tools


def _hosts_commands(known: Known, setting: Setting) -> str:
    """Give the commands that install the host's package, unless the host has it already."""
    if setting.in_session and system_packages.are_installed(known.packages):
        return ""
    return install_commands(known.packages, setting.system)


def _ways(known: Known, setting: Setting, crate: str = "") -> str:
    ways = []
    if _can_add(known, setting):
        then_build = "" if setting.in_session else " and build through `nox -s build`"
        ways.append(f"run `nox-native add {known.add}`{then_build}")
    if setting.has_our_compiler and not known.program:
        if not ways and (commands := commands_with_compiler(known.packages)):
            ways.append(f"install it on the host, with a compiler that can link it: {commands}")
    elif commands := _hosts_commands(known, setting):
        ways.append(f"install it on the host with {commands}")
    if special := setting.choose(known.fix):
        ways.append(special)
    ways += _features(known, crate)
    if ways and known.variable and not known.program:
        ways.append(f"name your own copy in {known.variable}")
    return _OR.join(ways)


def _features(known: Known | None, crate: str) -> list[str]:
    """A feature helps only where its crate is the one that wants the library."""
    if not (known and known.features):
        return []
    owner = crate if crate in known.features else next(iter(known.features))
    way = f"turn on the `{known.features[owner]}` feature of {owner}, which brings its own"
    return [way if owner == crate else f"{way}, if that crate is what needs it"]


def _from_us(known: Known | None, setting: Setting) -> list[str]:
    platform = platforms.for_triple(setting.target)
    if not (known and known.add and platform and platform.system in known.add_on):
        return []
    text = _text("library-from-us", setting)
    return [text.format(add=known.add, name=known.name, target=setting.target)]


def _for_target(known: Known | None, file: str, setting: Setting) -> str:
    package = known.packages.get("apt", "PACKAGE") if known else "PACKAGE"
    return _text("library-for-target", setting).format(
        name=known.name if known else file,
        target=setting.target,
        package=package.split()[0],
        variable=known.variable if known and known.variable else "PKG_CONFIG_PATH",
    )


def _text(key: str, setting: Setting) -> str:
    return setting.choose(knowledge.load("advice")[key])
