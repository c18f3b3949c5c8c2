"""Decide where each library and program of the catalogue comes from: the host, or us."""
