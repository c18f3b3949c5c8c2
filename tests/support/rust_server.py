"""Rust's release server, as a folder that is served on loopback. Its archives are real, and are made here."""

import functools
import hashlib
import io
import tarfile
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import tomlkit
import zstandard

from support import CACHE, Project, run, unavailable

HOST = "x86_64-unknown-linux-gnu"
MUSL = "x86_64-unknown-linux-musl"
OUR_VERSION = "1.95.0"
_DEBIANS_MUSL = Path("/usr/lib/x86_64-linux-musl")


class RustServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, folder):
        self.dist = folder / "dist"
        self.dist.mkdir(parents=True)
        self.requests = []
        super().__init__(("127.0.0.1", 0), functools.partial(_Handler, directory=folder))
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def release(self, channel, date, version, archives, lacking=()):
        """Publish a release under its date, and as the newest of its channel.

        `archives` has a file for each pair of a package and a triple. `lacking` has such pairs too.
        """
        (self.dist / date).mkdir(exist_ok=True)
        packages = {}
        for (package, triple), path in archives.items():
            name = f"{date}/{package}-{channel}-{triple.strip('*')}.tar.zst"
            if not (self.dist / name).exists():
                (self.dist / name).symlink_to(path)
            url, sha256 = f"{self.url}/dist/{name}", _sha256(path)
            table = {
                "available": True,
                "url": url,
                "hash": sha256,
                "zst_url": url,
                "zst_hash": sha256,
            }
            packages.setdefault(package, {})[triple] = table
        for package, triple in lacking:
            packages.setdefault(package, {})[triple] = {"available": False}

        listed = [{"pkg": package, "target": triple} for package, triple in archives]
        minimal = ["rustc", "cargo", "rust-std"]
        main = [one for one in listed if one["pkg"] in minimal and one["target"] == HOST]
        whole = {"available": True, "url": self.url, "hash": "0" * 64, "components": main}
        packages["rust"] = {
            HOST: {**whole, "extensions": [one for one in listed if one not in main]}
        }
        previews = [package for package in packages if package.endswith("-preview")]
        manifest = {
            "manifest-version": "2",
            "date": date,
            "pkg": {
                package: {"version": f"{version} (0123456 {date})", "target": tables}
                for package, tables in packages.items()
            },
            "renames": {one.removesuffix("-preview"): {"to": one} for one in previews},
            "profiles": {"minimal": minimal, "default": minimal},
        }
        for folder in (self.dist, self.dist / date):
            path = folder / f"channel-rust-{channel}.toml"
            path.write_text(tomlkit.dumps(manifest))
            path.with_suffix(".toml.sha256").write_text(f"{_sha256(path)}  {path.name}\n")

    @property
    def downloads(self):
        """The names of the archives that have been fetched."""
        return [
            path.rpartition("/")[2]
            for method, path in self.requests
            if method == "GET" and ".tar" in path
        ]


class _Handler(SimpleHTTPRequestHandler):
    def log_request(self, *_):
        self.server.requests.append((self.command, self.path))

    def log_message(self, *_):
        pass


def _sha256(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def pack(path, component, files):
    """Make an archive as rust-installer does. `files` has text or a path for each installed name."""
    listing = "".join(f"file:{name}\n" for name in files)
    members = {
        "rust-installer-version": "3\n",
        "components": f"{component}\n",
        "LICENSE-MIT": "MIT",
    }
    members |= {
        f"{component}/{name}": content
        for name, content in {"manifest.in": listing, **files}.items()
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file,
        zstandard.ZstdCompressor(level=1).stream_writer(file) as stream,
        tarfile.open(fileobj=stream, mode="w|", dereference=True) as archive,
    ):
        for name, content in members.items():
            if isinstance(content, Path):
                archive.add(content, f"{component}-1/{name}")
                continue
            info = tarfile.TarInfo(f"{component}-1/{name}")
            info.size, info.mode = len(content), 0o755
            archive.addfile(info, io.BytesIO(content.encode()))
    return Path(file.name).replace(path)


def of_this_machines_rust():
    """The compiler, cargo and standard library of this machine's toolchain, packed again."""
    root = Path(run(["rustc", "--print=sysroot"]).stdout.strip())
    kept = (
        CACHE
        / "rust-releases"
        / hashlib.sha256(run(["rustc", "-vV"]).stdout.encode()).hexdigest()[:12]
    )
    patterns = {
        "rustc": ["bin/rustc", "bin/rustdoc", "lib/*.so*", f"lib/rustlib/{HOST}/bin/**/*"],
        "cargo": ["bin/cargo"],
        "rust-std": [f"lib/rustlib/{HOST}/lib/*"],
    }
    archives = {}
    for package, globs in patterns.items():
        archives[package, HOST] = path = kept / f"{package}.tar.zst"
        if not path.exists():
            paths = [one for pattern in globs for one in root.glob(pattern) if one.is_file()]
            name = f"{package}-{HOST}" if package == "rust-std" else package
            pack(path, name, {one.relative_to(root).as_posix(): one for one in paths})
    return archives


def standard_library(triple, crates, self_contained=lambda: ()):
    """Build a standard library for our Rust from its sources, since conda-forge has none for this target."""
    path = CACHE / "rust-releases" / f"rust-std-{OUR_VERSION}-{triple}.tar.zst"
    if path.exists():
        return path
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(scratch)
        project.crate(main=None, more="[profile.dev]\ndebug = false\ndebug-assertions = false")
        project.write("src/lib.rs", "#![no_std]")
        project.configure('platforms = ["linux-x86_64"]\n[tools]\nrust = { always = true }')
        toolchain = f'[toolchain]\nchannel = "{OUR_VERSION}"\ncomponents = ["rust-src"]'
        project.write("rust-toolchain.toml", toolchain)
        env = {"RUSTC_BOOTSTRAP": 1, "NOX_NATIVE_HOME": CACHE / "home", "CARGO_TARGET_DIR": None}
        script = f"cargo build -Zbuild-std={crates} --target {triple}"
        project.cli("exec", "--", "sh", "-c", script, env=env)
        built = project.root.glob(f"target/{triple}/debug/deps/*.rlib")
        files = {one.name: one for one in built if not one.name.startswith("libapp-")}
        files |= {f"self-contained/{name}": one for name, one in dict(self_contained()).items()}
        in_place = {f"lib/rustlib/{triple}/lib/{name}": one for name, one in files.items()}
        return pack(path, f"rust-std-{triple}", in_place)


def musl_from_debian():
    """What Rust's own holds beside the crates: musl, start-up files and an unwinder."""
    if not _DEBIANS_MUSL.exists():
        unavailable("Debian's musl-dev is not installed")
    names = ("libc.a", "crt1.o", "rcrt1.o", "Scrt1.o", "crti.o", "crtn.o")
    files = {name: _DEBIANS_MUSL / name for name in names}
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(scratch)
        project.configure('platforms = ["linux-x86_64"]\n[tools]\ngcc = { always = true }')
        ask = ("exec", "--", "gcc", "-print-libgcc-file-name")
        gcc = Path(project.cli(*ask, env={"NOX_NATIVE_HOME": CACHE / "home"}).stdout.strip()).parent
    files |= {one.name: one for one in gcc.glob("crt[be]*.o")}
    # GCC's unwinder stands in for LLVM's. It refers to these only weakly.
    script = "EXTERN(pthread_once pthread_mutex_lock pthread_mutex_unlock) INPUT(libgcc_eh.a)"
    return {**files, "libgcc_eh.a": gcc / "libgcc_eh.a", "libunwind.a": script}
