"""Make wheels that run on a clean machine: build, add libraries, repair, verify, publish."""
