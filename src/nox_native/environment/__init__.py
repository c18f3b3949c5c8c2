"""From installed tools to variables, and from variables to shell scripts."""
