"""Plan for crates that exist only as values, on any platform."""

from nox_native.base.toml_files import Table
from nox_native.host.platforms import PLATFORMS
from nox_native.model.crates import Crate, TargetGraph
from nox_native.model.targets import Side, Target
from nox_native.plan.host import Host
from nox_native.plan.match import Matcher
from nox_native.project import config
from nox_native.project.cargo_settings import CargoSettings
from nox_native.project.discovery import Project
from nox_native.project.native_crates import Manifests


def crate(name, version="1.0.0", *features, side=Side.TARGET):
    return Crate(name, version, frozenset(features), side=side)


def configured(**tools):
    return config.parse(Table({"tools": tools}, "nox-native.toml"))


def needs_of(folder, graphs, settings, platform="linux-x86_64", target=None, for_lock=False):
    host = PLATFORMS[platform]
    matcher = Matcher(settings, Manifests(CargoSettings(folder)), host, for_lock=for_lock)
    return matcher.needs_of(TargetGraph(Target(target or host.triple), graph) for graph in graphs)


def host_in(folder, settings, platform="linux-x86_64"):
    host = Host(Project(folder, folder, None, settings, settings))
    host.platform = PLATFORMS[platform]
    return host
