"""Planning as a step of its own: it is handed a folder, and changes nothing."""

from support.archives import widget

from nox_native.model import lockfile
from nox_native.plan.planner import make_plan
from nox_native.plan.plans import Request
from nox_native.project.discovery import find_project
from nox_native.project.selection import Selection
from nox_native.run import pipeline, provisioning


def request(project):
    return Request(find_project(project.root), Selection())


def test_a_plan_says_what_to_lock_and_writes_nothing(project, server, home):
    project.write("own.tar.gz", widget())
    project.configure(server.tool(widget()) + '[tools.own]\npath = "own.tar.gz"\nbin = "bin"\n')
    before = sorted(project.root.rglob("*"))
    asked = request(project)
    plan = make_plan(asked, None, provisioning.indexes(asked.project), extend_lock=True)
    assert [tool.name for tool in plan.tools] == ["widget", "own"]
    assert {tool.name for tool in plan.lock_update.after} == {"widget"}
    assert sorted(project.root.rglob("*")) == before and not home.exists()


def test_cargo_is_asked_from_the_projects_folder_and_not_the_current_one(project):
    project.crate()
    project.write(".cargo/config.toml", '[build]\ntarget-dir = "elsewhere"\n')
    assert pipeline.preview(request(project)).target_folder.path == str(project.root / "elsewhere")


def test_a_lock_that_changed_during_planning_is_planned_from_again(project, server, monkeypatch):
    server.wheel("gadget", "1.0", {"gadget-1.0.data/scripts/gadget": ""})
    project.configure('[tools.gadget]\npypi = "gadget"\n')
    write_lock = pipeline._write_lock

    def after_another_process(*arguments):
        monkeypatch.setattr(pipeline, "_write_lock", write_lock)
        server.wheel("gadget", "2.0", {"gadget-2.0.data/scripts/gadget": ""})
        project.cli("lock")
        return write_lock(*arguments)

    monkeypatch.setattr(pipeline, "_write_lock", after_another_process)
    assert pipeline.plan_and_lock(request(project)).tool("gadget").version == "2.0"
    assert {tool.version for tool in lockfile.read(project.root / "nox-native.lock")} == {"2.0"}
