"""Copy a record with some fields changed.

Records are msgspec's structs. Defining one takes a twentieth of a dataclass's time, and a command
that plans defines about eighty.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dataclasses import replace  # the only one whose keywords mypy checks
else:
    from msgspec.structs import replace

__all__ = ["replace"]
