"""Print text for people, with credentials hidden. Imported on a cache hit.

Messages go to standard error, and reports to standard output.
"""

import sys

from nox_native.base import settings

# The three places where an address can carry a credential. A git reference is not one.
_USER_PART = r"(?<=://)[^/\s]+@"
_CONDA_TOKEN = r"(?<=/t/)[\w-]{8,}(?=/)"
_QUERY_FIELD = r"(?<=[?&])(?!(?:branch|tag|rev|ref)=)[\w.-]+=[^\s&'\")]+"

_LONGEST_LINE = 3000
_KEPT_AT_EACH_END = 300

_said: set[str] = set()


def redact(text: str) -> str:
    """Replace the credentials in any address with `***`."""
    if "://" not in text and "url: /" not in text:
        return text
    import re

    secrets = f"{_USER_PART}|{_CONDA_TOKEN}|{_QUERY_FIELD}"
    return re.sub(secrets, lambda match: "***@" if match[0].endswith("@") else "***", text)


def say(message: str) -> None:
    """Print a message. One that quotes a huge value loses the middle of that line."""
    lines = redact(message).split("\n")
    for number, line in enumerate(lines):
        if len(line) > _LONGEST_LINE and not settings.verbose():
            lines[number] = f"{line[:_KEPT_AT_EACH_END]} [...] {line[-_KEPT_AT_EACH_END:]}"
    # One write for the text and its line end, so that messages from threads do not mix.
    print("\n".join(lines) + "\n", end="", file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


def say_once(*messages: str) -> None:
    """Print the messages that this process has not printed yet."""
    for message in messages:
        if message not in _said:
            _said.add(message)
            say(message)


def warn_once(*messages: str) -> None:
    say_once(*(f"warning: {message}" for message in messages))


def detail(message: str) -> None:
    """Print a message only if NOX_NATIVE_VERBOSE is set."""
    if settings.verbose():
        say(f"verbose: {message}")


def running(command: "list[str]") -> None:
    """Print a command that is about to start, if NOX_NATIVE_VERBOSE is set."""
    if settings.verbose():
        import shlex

        detail(f"running {shlex.join(command)}")


def show(text: str) -> None:
    """Print a report. Characters that the console cannot encode are escaped."""
    encoding = sys.stdout.encoding or "utf-8"
    print(redact(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def size(byte_count: float) -> str:
    """Format a number of bytes, as in "1.2 MB"."""
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if byte_count >= scale:
            return f"{byte_count / scale:.1f} {unit}"
    return f"{byte_count:.0f} B"


def counted(count: int, noun: str) -> str:
    """Format a count, as in "1 file" or "3 files"."""
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
