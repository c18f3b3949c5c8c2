"""Follow a file's imports as the loader would, and report what would fail."""
