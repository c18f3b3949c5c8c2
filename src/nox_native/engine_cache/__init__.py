"""Empty a cache of compiled engines when what it was built from has changed."""
