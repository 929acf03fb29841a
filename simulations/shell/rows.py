"""The world's transcript entries as the rows that `ccswitch_io.client.rows` would make of them."""

from typing import Any, assert_never

from ccswitch_core.facts import Row, RowKind
from simulations.world.session import Session
from simulations.world.transcript import Entry, Kind

# The real reader stops after 40 replies, and each has its result.
ENTRIES_READ = 80

_ERRORS: dict[int, dict[str, Any]] = {
    429: {
        "error": "rate_limit",
        "api_error": "usage_limit_reached",
        "quota_status": "rejected",
        "text": "You've hit your limit",
    },
    401: {"error": "authentication_failed", "api_error": "token_revoked"},
    529: {"error": "server_error", "text": "API Error: 529 Overloaded"},
}


class Tail:
    """Reduces each entry once, however many steps read it."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._reduced: dict[int, tuple[Row, ...]] = {}

    def rows(self) -> list[Row]:
        known = self._reduced
        self._reduced = {
            entry.number: known.get(entry.number) or _reduce(entry, self._session)
            for entry in self._session.transcript.latest[-ENTRIES_READ:]
        }
        return [row for rows in self._reduced.values() for row in rows]


def model_id(session: Session) -> str:
    return f"claude-{session.script.model}-5-6"


def tool_id(call_number: int) -> str:
    return f"t{call_number}"


def error(entry: Entry, name: str, *, sidechain: bool = False) -> Row:
    assert entry.failure
    status, limit, resets_ms = entry.failure
    return Row(
        kind=RowKind.ERROR,
        at_ms=entry.at_ms,
        id=name,
        sidechain=sidechain,
        status=status,
        limit=limit,
        resets_ms=resets_ms,
        **_ERRORS[status],
    )


def _reduce(entry: Entry, session: Session) -> tuple[Row, ...]:
    match entry.kind:
        case Kind.TOOL_CALL:
            return (_reply(entry, session, tools=(tool_id(entry.number),)),)
        case Kind.RESULT:
            call = tool_id(entry.number - 1)
            return (Row(kind=RowKind.RESULT, at_ms=entry.at_ms, tools=(call,)),)
        case Kind.AGENT_CALL:
            return (_reply(entry, session, agent_tools=(tool_id(entry.number),)),)
        case Kind.ANSWER:
            return _reply(entry, session), Row(kind=RowKind.TURN_END, at_ms=entry.at_ms)
        case Kind.TYPED_PROMPT | Kind.OWN_PROMPT:
            human = entry.kind is Kind.TYPED_PROMPT
            return (Row(kind=RowKind.PROMPT, at_ms=entry.at_ms, human=human),)
        case Kind.PROMPT_STOPPED:
            return (Row(kind=RowKind.PROMPT_STOPPED, at_ms=entry.at_ms),)
        case Kind.ERROR:
            return (error(entry, f"{session.name}-{entry.number}"),)
        case _:
            assert_never(entry.kind)


def _reply(
    entry: Entry, session: Session, tools: tuple[str, ...] = (), agent_tools: tuple[str, ...] = ()
) -> Row:
    return Row(
        kind=RowKind.REPLY,
        at_ms=entry.at_ms,
        model=model_id(session),
        context_tokens=entry.context_tokens,
        tools=tools,
        agent_tools=agent_tools,
    )
