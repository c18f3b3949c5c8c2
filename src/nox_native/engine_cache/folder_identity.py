"""Tell a folder from a later one at the same path. On the warm path."""

import os
import sys

if sys.platform == "linux":
    # Python cannot read a birth time here, and ext4 gives a new folder the inode number that was
    # freed last. So the folder gets a random token, where the file system can hold one.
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

    def mark(path: str) -> None:
        """Do nothing: a folder has its identity from birth."""

    def read(path: str) -> bytes:
        status = os.stat(path)
        birth = getattr(status, "st_birthtime", status.st_ctime)  # Windows, before Python 3.12
        return b"inode %d born %d" % (status.st_ino, birth)
