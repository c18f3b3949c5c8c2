"""Check a whole project, or one library, on this machine."""
