"""JSON objects that another process wrote, and so may hold anything."""

from __future__ import annotations

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Object = dict[str, Any]

LIMIT_BYTES = 64 * 1024 * 1024


def loads(data: bytes) -> Object:
    """The object in `data`, or an empty one if it holds anything else."""
    try:
        return as_object(json.loads(data))
    except (ValueError, RecursionError):
        return {}


def dumps(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def as_object(value: object) -> Object:
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[Object]:
    return [as_object(each) for each in value] if isinstance(value, list) else []


def as_text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def as_count(value: object) -> int:
    """The value if it could be a count or a time in seconds, and otherwise 0."""
    return int(value) if isinstance(value, int | float) and 0 <= value < 10**10 else 0


def as_name(value: object) -> str | None:
    """The value if it looks like one of the client's ids, and so is safe as part of a path."""
    if isinstance(value, str) and 0 < len(value) <= 128 and value.isascii():
        return value if value.replace("-", "").replace("_", "").isalnum() else None
    return None
