"""Helpers for the GitHub action and workflow, which run `python -m nox_native.cli.github`."""
