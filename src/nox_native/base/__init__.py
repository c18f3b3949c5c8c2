"""Errors, messages, files, file locks, TOML, and running a program."""
