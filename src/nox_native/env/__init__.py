"""Turn a plan into variables, wrappers and shell scripts."""
