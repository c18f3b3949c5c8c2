"""Work out a project's tools and their environment. Writes nothing."""
