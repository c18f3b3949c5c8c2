"""`caches` writes the cache steps' inputs; `annotate` reports the findings on standard input."""

import sys

from nox_native.cli import main as cli

if __name__ == "__main__":
    module = {"caches": "caches", "annotate": "annotations"}.get("".join(sys.argv[1:2]))
    sys.exit(cli.call(f"github.{module}", "main", sys.argv[2:]) if module else __doc__)
