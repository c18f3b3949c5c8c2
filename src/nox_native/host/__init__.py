"""This machine: its platform, its programs, and its GPU driver."""
