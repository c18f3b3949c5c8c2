"""Helpers for the GitHub action and workflow, whose steps call `steps`."""
