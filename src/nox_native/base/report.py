"""The one place that writes to the terminal: data to standard output, messages to standard error."""

import re
import sys

_URL_SECRETS = r"(?<=://)[^/\s]+@|(?<=/t/)[\w-]{8,}(?=/)|(?<=[?&])[\w.-]+=[^\s&'\")]+"


def redact(text: str) -> str:
    """Hide what an address can carry a credential in: the user part, a conda token, the query."""
    if "://" not in text and "url: /" not in text:
        return text
    return re.sub(_URL_SECRETS, lambda match: "***@" if match[0].endswith("@") else "***", text)


def say(message: str) -> None:
    print(
        redact(message) + "\n", end="", file=sys.stderr, flush=True
    )  # one write, since threads speak too


def warn(message: str) -> None:
    say(f"warning: {message}")


def show(text: str) -> None:
    """Print a report for people. What the console cannot encode is escaped, never an error."""
    encoding = sys.stdout.encoding or "utf-8"
    print(redact(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def size(count: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count:.0f} B"
