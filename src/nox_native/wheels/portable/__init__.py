"""The steps that also run inside cibuildwheel's builds, so they use only the standard library of Python 3.9."""
