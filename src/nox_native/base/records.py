"""Copy a record with some fields changed.

Records are msgspec's structs. They are far quicker to define than dataclasses, and a command that
plans defines about eighty.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dataclasses import replace  # the only one whose keywords mypy checks
else:
    from msgspec.structs import replace

__all__ = ["replace"]
