"""Reads how far a turn has come from transcript rows: working, done, or stopped by what."""

from collections.abc import Sequence
from typing import assert_never

from ccswitch_core.facts import Row, RowKind
from ccswitch_core.fold.api_errors import classify, is_wall_notice, wrap_up
from ccswitch_core.state import WORKING, Fault, Phase, Trouble, Turn
from ccswitch_core.values import replace


def read_turn(rows: Sequence[Row]) -> Turn:
    """The turn after these rows, oldest first."""
    turn = Turn()
    for row in rows:
        if not row.sidechain:
            turn = _after(turn, row)
        elif row.kind is RowKind.ERROR and (fault := classify(row)).trouble is Trouble.WALL:
            turn = replace(turn, sidechain_wall=fault)
    if turn.phase is Phase.STREAMING and (running := _running(rows)):
        tools = any(not running.isdisjoint(row.tools) for row in rows)
        return replace(turn, phase=Phase.TOOL if tools else Phase.DELEGATED)
    return turn


def _after(turn: Turn, row: Row) -> Turn:
    match row.kind:
        case RowKind.PROMPT:
            human_ms = row.at_ms if row.human else turn.human_ms
            return replace(
                turn, phase=Phase.STREAMING, prompt_ms=row.at_ms, human_ms=human_ms, wrap_up=None
            )
        case RowKind.REPLY:
            return replace(turn, phase=Phase.STREAMING, reply=row, error=None, results=())
        case RowKind.RESULT:
            return replace(turn, results=turn.results + row.tools)
        case RowKind.ERROR:
            return replace(turn, phase=Phase.FAILED, error=classify(row))
        case RowKind.INTERRUPT:
            return replace(turn, phase=Phase.INTERRUPTED, wrap_up=None)
        case RowKind.TURN_END:
            return replace(turn, phase=Phase.DONE) if turn.phase in WORKING else turn
        case RowKind.PROMPT_STOPPED:
            return replace(turn, phase=Phase.UNANSWERED)
        case RowKind.NOTICE | RowKind.NOTE | RowKind.META:
            return _after_client_spoke(turn, row)
        case RowKind.COMPACTION:
            return _after_compaction(turn, row)
        case RowKind.ENQUEUE:
            return replace(turn, queued=turn.queued + 1)
        case RowKind.DEQUEUE:
            return replace(turn, queued=max(turn.queued - 1, 0))
        case RowKind.QUEUE_CLEARED:
            return replace(turn, queued=0)
        case _:
            assert_never(row.kind)


def _after_client_spoke(turn: Turn, row: Row) -> Turn:
    if note := wrap_up(row):
        return replace(turn, wrap_up=note)
    if is_wall_notice(row):
        # The error row before the notice, where there is one, says more.
        if turn.phase is Phase.FAILED and turn.error and turn.error.trouble is Trouble.WALL:
            return turn
        return replace(turn, phase=Phase.FAILED, error=Fault(trouble=Trouble.WALL, row=row))
    if row.kind is RowKind.META and turn.phase is Phase.FAILED and not row.text.startswith("<"):
        # The client's own prompt after a reset. Text in tags is context, and starts no turn.
        return replace(turn, phase=Phase.STREAMING, prompt_ms=row.at_ms)
    return turn


def _after_compaction(turn: Turn, row: Row) -> Turn:
    """A /compact that met the wall stops the session, unless it has a turn that can go on."""
    if turn.failed_to_compact and not row.text:
        return replace(turn, phase=Phase.DONE, error=None)
    curable = turn.error and turn.error.trouble is not Trouble.INCURABLE
    can_go_on = turn.phase in WORKING or turn.wrap_up or (curable and not turn.failed_to_compact)
    if not can_go_on and (fault := classify(row)).trouble is Trouble.WALL:
        return replace(turn, phase=Phase.FAILED, error=fault)
    return turn


def _running(rows: Sequence[Row]) -> set[str]:
    """The tool calls of the current turn that have no result yet."""
    running: set[str] = set()
    for row in rows:
        if row.sidechain:
            continue
        if row.kind is RowKind.REPLY:
            running.update(row.tools, row.agent_tools)
        elif row.kind is RowKind.RESULT:
            running.difference_update(row.tools)
        elif row.kind in (RowKind.PROMPT, RowKind.INTERRUPT):
            running.clear()
    return running


def essential_rows(rows: Sequence[Row]) -> tuple[Row, ...]:
    """The few rows that give the same turn, with no text that could be a person's.

    This is what goes in the log: finished tool calls are left out, and so is the text of every
    note but the ones that `read_turn` knows.
    """
    running = _running(rows)
    replies = [n for n, row in enumerate(rows) if row.kind is RowKind.REPLY and not row.sidechain]
    last_reply = replies[-1] if replies else 0
    kept = []
    for n, row in enumerate(rows):
        if row.sidechain:
            if row.kind is RowKind.ERROR:
                kept.append(row)
        elif row.kind in (RowKind.NOTICE, RowKind.NOTE, RowKind.META):
            if wrap_up(row) or is_wall_notice(row):
                kept.append(row)
            elif row.kind is RowKind.META and not row.text.startswith("<"):
                kept.append(replace(row, text=""))
        elif n >= last_reply or row.kind not in (RowKind.REPLY, RowKind.RESULT):
            kept.append(row)
        elif row.kind is RowKind.REPLY and _matters(row, running, kept):
            tools = tuple(tool for tool in row.tools if tool in running)
            agent_tools = tuple(tool for tool in row.agent_tools if tool in running)
            kept.append(replace(row, tools=tools, agent_tools=agent_tools))
    return tuple(kept)


def _matters(reply: Row, running: set[str], kept: Sequence[Row]) -> bool:
    """True if an older reply must be kept: one of its calls still runs, or it ends an error."""
    after_other = bool(kept) and kept[-1].kind is not RowKind.REPLY
    return after_other or not running.isdisjoint(reply.tools + reply.agent_tools)
