"""The wall in what a headless job printed last, in any of the client's output formats."""

import json

from ccswitch_core.facts import Row, RowKind
from ccswitch_core.fold.api_errors import classify
from ccswitch_core.state import Trouble
from ccswitch_io.client.rows import TEXT_KEPT
from ccswitch_io.ipc.objects import as_object, as_text


def wall(output: bytes, at_ms: int) -> Row | None:
    """Only for a client that failed: one that succeeds may print a reply with the same words."""
    last = output.strip().rpartition(b"\n")[2].decode(errors="replace")
    try:
        printed = json.loads(last)
    except (ValueError, RecursionError):
        printed = {"is_error": True, "result": last}
    result = as_object(printed[-1] if isinstance(printed, list) and printed else printed)
    row = Row(
        kind=RowKind.ERROR,
        at_ms=at_ms,
        text=str(result.get("result"))[:TEXT_KEPT],
        api_error=as_text(result.get("api_error")),
    )
    return row if result.get("is_error") and classify(row).trouble is Trouble.WALL else None
