"""One module for each command or session. Each takes its arguments and returns an exit code."""
