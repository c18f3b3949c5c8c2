"""Errors, messages, files, mutexes, TOML, and running a program."""
