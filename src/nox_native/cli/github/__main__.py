import sys

from nox_native.cli.main import Command

_COMMANDS = {
    "caches": Command("github.cache_keys", "write the inputs of the cache steps"),
    "annotate": Command("github.annotations", "report the findings on standard input"),
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in _COMMANDS:
        sys.exit("\n".join(f"{name}: {command.summary}" for name, command in _COMMANDS.items()))
    sys.exit(_COMMANDS[sys.argv[1]].call(sys.argv[2:]))
