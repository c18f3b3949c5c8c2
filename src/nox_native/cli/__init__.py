"""The command line and the nox sessions: arguments in, messages and an exit code out."""
