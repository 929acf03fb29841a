"""What a headless session has left of its `--max-turns` and `--max-budget-usd`.

A resumed client would count both from nothing, so it is given only the rest.
"""

import re
from typing import NamedTuple

from ccswitch_core.facts import RowKind
from ccswitch_io.base.objects import as_object
from ccswitch_io.client import rows, transcript
from ccswitch_io.client.arguments import Arguments
from ccswitch_io.client.transcript import Own
from ccswitch_io.errors import Exit, Problem

TURNS, BUDGET = "--max-turns", "--max-budget-usd"
TURNS_VARIABLE = "CLAUDE_CODE_MAX_TURNS"
_OF_A_TURN = re.compile(rb'"type": ?"(assistant|user)"')
_OF_COST = re.compile(rb'"totalCostUSD"|"timestamp"')
_COSTLY = (RowKind.REPLY, RowKind.COMPACTION)


class Turns(NamedTuple):
    left: int
    of: int


def turns(limit: str | None, own: Own | None) -> Turns | None:
    """What the latest turn has left of `--max-turns`. Each reply uses one, as in the client."""
    if not (limit and limit.isdecimal() and int(limit)):
        return None
    replies = set()
    for fields in own.mentioning(_OF_A_TURN) if own else ():
        kinds = [row.kind for row in rows.reduce(fields, 0) if not row.sidechain]
        if RowKind.PROMPT in kinds:
            break
        if RowKind.REPLY in kinds:
            replies.add(str(as_object(fields.get("message")).get("id")))
    return Turns(int(limit) - len(replies), int(limit))


def with_budget_left(flags: Arguments, own: Own | None) -> Arguments:
    """The flags, with the budget less what was spent. A client records that only as it ends."""
    if not (own and (budget := flags.last(BUDGET))):
        return flags
    if (spent := _spent_usd(own)) is None:
        raise Problem(f"its client did not record what it had spent of its {BUDGET}", Exit.FAILED)
    if (left := round(float(budget) - spent, 9)) <= 0:
        raise Problem(f"it has spent all of its {BUDGET}", Exit.FAILED)
    return flags.without([BUDGET]).plus(BUDGET, f"{left:.9f}".rstrip("0").rstrip("."))


def _spent_usd(own: Own) -> float | None:
    """What this launch has spent, or None if its client did not record that.

    A recorded total takes in every earlier client's, and has no date. So the answer is the last
    total, less the one from before the launch's first dated row.
    """
    last = before = None
    for fields in transcript.mentioning(own.path, 0, _OF_COST):
        if isinstance(total := fields.get("totalCostUSD"), int | float):
            last, before = total if last is None else last, total if before is None else before
        elif not transcript.is_since(fields, own.since_ms):
            if before is not None:
                break
        elif "timestamp" in fields:
            before = None
            if last is None and any(row.kind in _COSTLY for row in rows.reduce(fields, 0)):
                return None
    return (last or 0) - (before or 0)
