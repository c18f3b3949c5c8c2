import io
import random
import tarfile


def tar(members, compression="gz"):
    """`members` maps a name to its content, or to (tarfile's type, the link's target)."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.mode = 0o755
            if isinstance(content, tuple):
                info.type, info.linkname = content
                archive.addfile(info)
            else:
                data = content.encode() if isinstance(content, str) else content
                info.size = len(data)
                archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def script(says):
    return f"#!/bin/sh\necho {says}\n"


def widget(says="widget 1.0", padding=200_000):
    """A tool as it is usually published: under one top folder, and big enough to be cut in half."""
    return tar(
        {
            "widget-1.0/bin/widget": script(says),
            "widget-1.0/share/data": random.Random(0).randbytes(padding),
        }
    )
