"""Tell a folder from a later one at the same path. Imported on a cache hit."""

import os
import sys

if sys.platform == "linux":
    # ext4 gives a new folder the inode number that was freed last. So the folder gets a random
    # token, where the file system can hold one.
    _ATTRIBUTE = "user.nox-native.cache"

    def mark(path: str) -> None:
        """Give a folder an identity, unless it has one."""
        try:
            os.setxattr(path, _ATTRIBUTE, os.urandom(8).hex().encode(), os.XATTR_CREATE)
        except OSError:
            return

    def read(path: str) -> bytes:
        try:
            return os.getxattr(path, _ATTRIBUTE)
        except OSError:
            return b"inode %d" % os.stat(path).st_ino

else:
    # NTFS and APFS do not give a file's number to another.

    def mark(path: str) -> None:
        """Do nothing: a folder has its identity from birth."""

    def read(path: str) -> bytes:
        return b"inode %d" % os.stat(path).st_ino
