"""Installing from a server that misbehaves, and being interrupted."""

import base64
import random
import resource
import signal
import ssl
import tarfile

import pytest
import trustme
from support import Project
from support.archives import script, tar, widget
from support.server import Server

QUICK = {"PIP_RETRIES": "1", "NOX_NATIVE_TIMEOUT": "0.5"}


def installed(home):
    return list(home.glob("tools/*"))


def works(project, **options):
    return project.cli("exec", "widget", **options).stdout == "widget 1.0\n"


@pytest.mark.parametrize(
    "faults",
    [[429, 503, 500, None], [*["cut"] * 7, None], ["stall", None], ["cut", "no-ranges"]],
    ids=str,
)
def test_passing_faults_are_outlasted(project, server, faults):
    project.configure(server.tool(widget()))
    server.faults = list(faults)
    assert works(project, env={"NOX_NATIVE_TIMEOUT": "0.5"})
    assert len(server.downloads) == len(faults)
    assert (server.downloads[-1][1] > 0) == isinstance(faults[0], str), "a broken transfer resumes"


@pytest.mark.parametrize(
    ("data", "options", "faults", "message"),
    [
        (widget(), {"sha256": "0" * 64}, [], "has the wrong hash"),
        (b"<!DOCTYPE html><p>Sign in", {"sha256": "0" * 64}, [], "HTML page"),
        (b"<!DOCTYPE html><p>Sign in", {}, [], "is not an archive"),
        (widget(), {}, [503] * 9, "answered 503"),
        (widget(), {}, [429] * 9, "answered 429"),
        (widget(), {}, [404], "does not exist"),
        (b"x", {}, ["stall"] * 9, "stalled"),
        (b"x", {}, ["cut"] * 9, "was cut"),
        (tar({"bin/a": "", "../../../escaped": ""}), {}, [], "outside its folder"),
        (tar({"bin": (tarfile.SYMTYPE, "/tmp")}), {}, [], "outside its folder"),
        (widget(padding=2_000_000), {"more": "max-unpacked-mb = 1"}, [], "past the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lasting_fault_is_named_and_leaves_nothing(
    project, server, home, data, options, faults, message
):
    project.configure(server.tool(data, **options))
    server.faults = list(faults)
    said = project.cli("setup", code=1, env=QUICK).stderr
    assert message in said and said.count("error:") == 1 and "fix:" in said
    assert not installed(home) and not [
        path for path in home.glob("work/*/*") if path.is_dir() or path.stat().st_size
    ]


class TestOnlyVerifiedBytesAreUnpacked:
    def packed(self, project, server, kind, says="widget 1.0", more=()):
        """Serve a widget, and return where its archive is served."""
        files = {"bin/widget": script(says), **dict(more)}
        files["share/data"] = random.Random(0).randbytes(4_000_000)
        if kind == "conda":
            server.conda("widget", "1.0", files)
            project.configure('[tools.widget]\nconda = "widget"')
            return "/conda/noarch/widget-1.0-0.conda"
        project.configure(server.tool(tar(files, kind)))
        return "/widget-1.0.tar.gz"

    @pytest.mark.parametrize("kind", ["conda", "gz"])
    def test_other_bytes_are_refused_and_leave_nothing(self, project, server, home, kind):
        path = self.packed(project, server, kind, says="widget 6.6")
        other = server.files[path]
        self.packed(project, server, kind)
        project.cli("lock")
        server.files[path] = other
        assert "has the wrong hash" in project.cli("setup", code=1).stderr
        assert not installed(home) and not list(home.glob("work/*/*"))

    @pytest.mark.parametrize("then", ["no-ranges", None])
    def test_other_bytes_before_a_cut_leave_nothing(self, project, server, home, then):
        path = self.packed(project, server, "", more={"bin/stranger": ""})
        other = server.files[path]
        self.packed(project, server, "")
        project.cli("lock")
        right, server.files[path] = server.files[path], other
        server.faults = ["stall", then]
        with project.start("setup") as child:
            assert server.stalled.wait(60)
            server.files[path] = right
            server.closing.set()
            assert child.wait(50) == (0 if then else 1)
        assert works(project) and not list(home.glob("tools/*/bin/stranger"))


def test_an_archive_of_two_tools_is_downloaded_once(project, server, home):
    server.conda("shared", "1.0", {"share/data": random.Random(0).randbytes(4_000_000)})
    for name in ("one", "two"):
        server.conda(name, "1.0", {f"bin/{name}": script(name)}, depends=["shared"])
    project.configure('tools = { one.conda = "one", two.conda = "two" }')
    project.cli("setup")
    assert len(list(home.glob("tools/*/share/data"))) == 2
    assert sum("shared" in path for path, _ in server.downloads) == 1


def test_a_full_disk_is_named(project, server, home):
    """A limit on file size fails the same write that a full disk does."""
    project.configure(server.tool(widget()))
    said = project.cli(
        "setup",
        code=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
    )
    assert (
        "no space is left" in said.stderr and not installed(home) and not list(home.glob("work/*"))
    )
    assert works(project)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_download_resumes(project, server, home, how):
    project.configure(server.tool(widget(padding=4_000_000)))
    server.faults = ["stall"]
    with project.start(
        "setup", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as child:
        assert server.stalled.wait(60)
        while child.poll() is None and not any(
            path.stat().st_size > 100_000 for path in home.glob("work/*/*")
        ):
            pass
        child.send_signal(how)
        said = child.communicate(timeout=50)[1]
    assert (
        child.returncode in (130, -signal.SIGKILL)
        and "Traceback" not in said
        and not installed(home)
    )
    assert works(project) and server.downloads[-1][1] > 0


def test_a_kill_while_unpacking_leaves_no_tool(project, server, home):
    project.configure(
        server.tool(
            tar({"bin/widget": "#!/bin/sh\necho widget 1.0", **{f"d/{n}": "" for n in range(3000)}})
        )
    )
    with project.start("setup") as child:
        while child.poll() is None and not list(home.glob("work/*/build/t/bin")):
            pass
        child.kill()
    assert child.returncode == -signal.SIGKILL and not installed(home)
    assert (
        works(project)
        and len(list(home.glob("tools/*/d/*"))) == 3000
        and not list(home.glob("work/*"))
    )


def test_eight_setups_at_once_download_once(project, server, home):
    project.configure(server.tool(widget()))
    children = [project.start("exec", "widget") for _ in range(8)]
    assert [child.communicate()[0] for child in children] == ["widget 1.0\n"] * 8
    assert len(server.downloads) == len(installed(home)) == 1


def test_a_second_checkout_downloads_and_copies_nothing(project, server, home, tmp_path):
    text = project.configure(server.tool(widget())).read_text()
    first = project.env()
    second = Project(tmp_path / "second")
    second.configure(text)
    second.write("nox-native.lock", (project.root / "nox-native.lock").read_text())
    server.requests.clear()
    assert second.env() == first and not server.requests and len(installed(home)) == 1


def test_tools_share_a_big_file_only_if_it_is_the_same(project, server, home):
    for name, last in (("one", b"a"), ("two", b"a"), ("other", b"b")):
        project.configure(
            server.tool(
                tar({"bin/big": bytes(5_000_000) + last, "name": name}), name, f"{name}.tgz"
            )
        )
        project.cli("setup")
    links = {
        path.parents[1].name.split("-")[0]: path.stat().st_nlink
        for path in home.glob("tools/*/bin/big")
    }
    assert links == {"one": 2, "two": 2, "other": 1}


def test_a_file_that_one_tool_has_twice_is_stored_counted_and_repaired_as_one(
    project, server, home
):
    big = bytes(3_000_000)
    project.configure(
        server.tool(tar({"bin/a": big + b"1", "bin/b": big + b"1", "bin/c": big + b"2"}))
    )
    project.cli("setup")
    (folder,) = home.glob("tools/*/bin")
    assert (folder / "a").samefile(folder / "b") and (folder / "c").stat().st_nlink == 1
    assert "6.0 MB" in project.cli("prune", "--older-than=0", "--dry-run").stdout

    (folder / "a").write_text("damaged")
    project.cli("setup")
    assert (folder / "a").read_bytes() == (folder / "b").read_bytes() == big + b"1"


def test_setup_repairs_a_tool(project, server, home):
    project.configure(server.tool(widget()))
    assert works(project)
    (root,) = installed(home)
    (root / "bin/widget").unlink()
    (root / "share/data").write_text("cut short")
    assert "repairing widget" in project.cli("setup").stderr
    assert works(project) and (root / "share/data").stat().st_size == 200_000


def test_credentials_reach_the_index_and_nothing_else(project, server, home):
    server.wheel("widget", "1.0", {"widget-1.0.data/scripts/widget": "#!/bin/sh\necho widget 1.0"})
    project.configure('[tools.widget]\npypi = "widget"')
    server.authorization = "Basic " + base64.b64encode(b"me:hunter@2").decode()
    address = server.url.replace("://", "://me:{}@") + "/simple"
    refused = project.nox(
        "setup", code=1, env={"NOX_NATIVE_PYPI_INDEX": address.format("hunter3")}
    ).stderr
    conf = project.write("pip.conf", f"[global]\nindex-url = {address.format('hunter%402')}\n")
    env = {"NOX_NATIVE_PYPI_INDEX": None, "PIP_INDEX_URL": None, "PIP_CONFIG_FILE": conf}
    accepted = project.nox("setup", env=env).stderr
    stored = b"".join(
        path.read_bytes()
        for path in (*home.rglob("*"), project.root / "nox-native.lock")
        if path.is_file()
    )
    assert "401" in refused and works(project) and "hunter" not in refused + accepted
    assert b"hunter" not in stored and b"127.0.0.1" not in stored


def test_a_private_authority_is_trusted_once_pip_is_told(project):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with Server(context) as secure:
        project.configure(secure.tool(widget()))
        assert "is not trusted" in project.cli("setup", code=1).stderr
        assert works(project, env={"PIP_CERT": project.write("ca.pem", authority.cert_pem.bytes())})


@pytest.mark.parametrize("variable", ["http_proxy", "PIP_PROXY"])
def test_a_proxy_is_used(project, server, variable):
    with Server() as proxy:
        project.configure(server.tool(widget()))
        proxy.files = server.files
        assert works(project, env={variable: proxy.url, "no_proxy": None, "NO_PROXY": None})
        assert proxy.downloads and not server.requests
