"""The steps that also run in cibuildwheel's builds, on Python 3.9's standard library alone."""
