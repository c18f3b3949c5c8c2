"""A session treats its child as a shell would: its output, its signals and its terminal."""

import contextlib
import os
import select
import signal
import subprocess
import sys
import termios
import time

import pytest
from support import run

NOX = [sys.executable, "-m", "nox", "-s"]
RUNS_CHILD_PY = f"""
use std::os::unix::process::CommandExt;
fn main() {{ let _ = std::process::Command::new("{sys.executable}").arg("child.py").exec(); }}
"""
TAKE_TERMINAL = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it as ignored
os.login_tty(0)
os.execv(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture
def project(project):
    project.configure("")
    return project


class Terminal:
    def __init__(self, command, folder):
        self.end, theirs = os.openpty()
        self.modes, self.shown = termios.tcgetattr(self.end), b""
        termios.tcsetwinsize(self.end, (24, 80))
        env = {**os.environ, "TERM": "xterm", "LINES": "", "COLUMNS": ""}
        self.job = subprocess.Popen(
            [sys.executable, "-c", TAKE_TERMINAL, *command], stdin=theirs, cwd=folder, env=env
        )
        os.close(theirs)

    def expect(self, text):
        while text.encode() not in self.shown:
            assert select.select([self.end], [], [], 60)[0], self.shown
            self.shown += os.read(self.end, 4096)

    def type(self, keys):
        os.write(self.end, keys.encode())

    def close(self):
        self.job.kill()
        self.job.wait()
        os.close(self.end)


@pytest.fixture
def run_on_terminal(project):
    """Start `nox -s run` on a terminal, with this Python source as the project's program."""
    project.crate(main=RUNS_CHILD_PY)
    with contextlib.ExitStack() as stack:

        def start(source):
            project.write("child.py", source)
            return stack.enter_context(contextlib.closing(Terminal([*NOX, "run"], project.root)))

        yield start


def test_a_curses_program_gets_its_keys_and_its_size(run_on_terminal):
    terminal = run_on_terminal("""
import curses
def main(screen):
    screen.timeout(50)  # a signal that comes just before a wait does not end it
    screen.addstr("READY")
    while screen.getch() != curses.KEY_RESIZE or screen.getmaxyx() != (30, 100): pass
    screen.addstr("RESIZED")
    while (key := screen.getch()) in (curses.KEY_RESIZE, -1): pass
    return key
print("GOT", curses.wrapper(main))
""")
    terminal.expect("READY")
    termios.tcsetwinsize(terminal.end, (30, 100))
    terminal.expect("RESIZED")
    terminal.type("q")
    terminal.expect("GOT 113")
    terminal.expect("was successful")
    assert termios.tcgetattr(terminal.end) == terminal.modes


def test_on_a_terminal_the_order_is_kept_and_a_failure_is_explained(run_on_terminal):
    terminal = run_on_terminal("""
import os, tty
for n in range(300): os.write(1 + n % 2, b"%d\\n" % n)
os.write(2, b"app: error while loading shared libraries: libx.so: cannot open shared object file\\n")
tty.setcbreak(1)
raise SystemExit(127)
""")
    terminal.expect("recognises this failure")
    assert "".join(f"{n}\r\n" for n in range(300)).encode() in terminal.shown
    assert termios.tcgetattr(terminal.end) == terminal.modes


@pytest.mark.slow
def test_a_program_may_outlive_ctrl_c(run_on_terminal):
    terminal = run_on_terminal("""
import select, signal
caught = []
signal.signal(signal.SIGINT, lambda *_: caught.append(1))
print("ready", flush=True)
while not caught: select.select([], [], [], 0.05)
print("caught", flush=True)
print("answer", input(), len(caught))
""")
    terminal.expect("ready")
    terminal.type("\x03")
    terminal.expect("caught")
    time.sleep(6)
    terminal.type("yes\n")
    terminal.expect("answer yes 1")
    terminal.expect("was successful")


def test_or_end_of_it(run_on_terminal):
    terminal = run_on_terminal("import os; os.execvp('sh', ['sh', '-c', 'echo ready; exec cat'])")
    terminal.expect("ready\r")
    terminal.type("\x03")
    terminal.expect("interrupted")
    assert terminal.job.wait() == 130


@pytest.mark.parametrize("name", ["TERM", "HUP", "INT"])
def test_a_signal_to_nox_alone_reaches_the_child(project, name):
    source = f"""
import signal, sys, time
signal.signal(signal.SIG{name}, lambda *_: sys.exit(print("tidied up") or 130))
print("ready", flush=True)
for _ in range(1200): time.sleep(0.05)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(
        [*NOX, "exec", "--", sys.executable, "-c", source],
        cwd=project.root,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(getattr(signal, f"SIG{name}"), signal.SIG_DFL),
        **pipes,
    ) as nox:
        assert nox.stdout.readline() == "ready\n"
        nox.send_signal(getattr(signal, f"SIG{name}"))
        assert nox.stdout.read() == "tidied up\n"
    assert nox.returncode == {"TERM": -15, "HUP": -1, "INT": 130}[name]


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_lost_output_fails_the_session(project, redirection):
    # Unless colours are off, nox itself cannot start with standard output closed.
    command = ["sh", "-c", f'"$@" {redirection}', "sh", *NOX, "exec", "--", "echo", "result"]
    done = run(command, cwd=project.root, env={"NO_COLOR": "1"}, code=1)
    assert "the output of echo was lost" in done.stderr


def test_a_full_non_blocking_pipe_is_waited_for(project):
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    command = [*NOX, "exec", "--", "sh", "-c", "head -c 100000 /dev/zero; echo written >&2"]
    with subprocess.Popen(command, cwd=project.root, stdout=writing, stderr=subprocess.PIPE) as nox:
        os.close(writing)
        assert b"written\n" in iter(nox.stderr.readline, b"")
        with open(reading, "rb") as pipe:
            assert len(pipe.read()) == 100_000
    assert nox.returncode == 0


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("exec true >&-", 0),
        ("exec true <&- 2>&-", 0),
        ("env --json >&-", 1),
        ("--help >/dev/full", 1),
    ],
)
def test_a_closed_stream_is_no_crash(project, line, code):
    done = run(
        ["sh", "-c", f'"$0" -m nox_native {line}', sys.executable], cwd=project.root, code=code
    )
    assert "Exception" not in done.stderr and done.stdout == ""


def test_mock_reports_a_pass_only_when_a_test_ran(project):
    project.crate(more="[features]\nmock = []", main="fn main() {}\n#[test] fn one() {}")
    for arguments in (["--help"], ["--no-run"], ["absent"], ["--", "--list"], [], ["-q"]):
        said = project.nox("mock", *arguments).stderr
        ran = arguments in ([], ["-q"])
        assert ("passed against the mock" in said, "no test was seen" in said) == (ran, not ran)
