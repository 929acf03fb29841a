"""JSON through the interpreter's own C routines.

`import json` pulls in `re` and `enum`, which take as long as the rest of a hook call together.
"""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Object = dict[str, Any]


class _Options:
    strict = True
    object_hook = object_pairs_hook = None
    parse_int = int
    parse_float = parse_constant = float


_options: Any = _Options()
_scan = _json.make_scanner(_options)


def loads(data: bytes) -> Object:
    """The object in `data`, or an empty one if it holds anything else."""
    try:
        return as_object(_scan(data.decode(errors="replace").lstrip(), 0)[0])
    except (ValueError, StopIteration, RecursionError, SystemError):
        # The scanner raises SystemError where it would need `json` to describe the fault.
        return {}


def dumps(value: object) -> bytes:
    quote = _json.encode_basestring_ascii
    encode = _json.make_encoder(None, str, quote, None, ":", ",", False, False, True)
    return "".join(encode(value, 0)).encode()


def as_object(value: object) -> Object:
    return value if isinstance(value, dict) else {}


def as_name(value: object) -> str | None:
    """An id of the client's. It may become part of a path, so nothing else passes."""
    if isinstance(value, str) and 0 < len(value) <= 128 and value.isascii():
        return value if value.replace("-", "").replace("_", "").isalnum() else None
    return None
