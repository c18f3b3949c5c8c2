"""Find a project, read its configuration, and ask cargo about it."""
