"""Have rustup add the targets that a toolchain of its own lacks."""

from __future__ import annotations

from nox_native.base import processes, report, settings
from nox_native.host import programs
from nox_native.plan import rust, standard_libraries
from nox_native.plan.host import Host
from nox_native.project.cargo import Cargo
from nox_native.project.discovery import Project
from nox_native.project.selection import Selection


def add_missing_targets(project: Project, cargo: Cargo, selection: Selection) -> None:
    """If that fails the build goes on, and its plan says what is lacking."""
    host = Host(project, cargo, selection)
    wished = rust.wishes_in(project, project.working_folder, project.config).targets
    targets = [*host.targets(selection), *wished]
    if not targets or settings.offline() or rust.uses_our_rust(project, selection):
        return
    rustup = programs.find("rustup", cargo.env["PATH"])
    for library in standard_libraries.lacking(cargo, targets, selection, host):
        if not (rustup and library.rustups_words):
            continue
        report.say(f"rustup {' '.join(library.rustups_words)}")
        added = processes.capture_log(
            [rustup, *library.rustups_words], env=cargo.env, cwd=cargo.working_folder
        )
        if not added.ok:
            _, _, why = added.output.partition("error: ")
            report.warn(f"rustup could not add it: {report.redact(why.strip() or added.output)}")
