"""What the GitHub action and workflow need beyond the sessions. They run it as `python -m nox_native.cli.github`."""
