"""Really load and use a library or program, in a child process with a time limit."""
