"""Wheels that run on a clean machine: build, add the run-time libraries, repair, verify, and only then publish."""
