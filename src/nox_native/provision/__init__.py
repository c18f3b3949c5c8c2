"""From needs to a lock, and from the lock to installed tools."""
