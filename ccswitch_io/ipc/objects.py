from ccswitch_io.base.objects import (
    LIMIT_BYTES,
    as_name,
    as_object,
    as_objects,
    as_text,
    dumps,
    loads,
)

__all__ = ["LIMIT_BYTES", "as_name", "as_object", "as_objects", "as_text", "dumps", "loads"]
