"""The toolchain directory: install, check and prune tools."""
