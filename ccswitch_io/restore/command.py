"""`ccswitch restore`: lists the lost sessions, or asks for them back and follows how that goes."""

import shlex
import time
from collections.abc import Iterator, Sequence
from typing import Any

from ccswitch_core.assess.pools import pool_of
from ccswitch_core.events import Forgotten, RestoreRequested
from ccswitch_core.present import explain
from ccswitch_core.rules import restore
from ccswitch_core.rules.plan import Wait
from ccswitch_core.state import Ended, Session, State
from ccswitch_core.units import span
from ccswitch_io.base.clock import rfc3339
from ccswitch_io.client import resume_command
from ccswitch_io.errors import Exit, Problem, printable, say, without_tokens
from ccswitch_io.history import naming
from ccswitch_io.loop import effects
from ccswitch_io.loop.step import peek
from ccswitch_io.restore import reopen
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home
from ccswitch_io.store.launches import Record
from ccswitch_io.ui import output

_POLL_S = 0.2


def listing(home: Home) -> list[dict[str, Any]]:
    state = peek(home).state
    return [_described(home, state, state.lost[name]) for name in restore.in_order(state)]


def _record(home: Home, known: Ended) -> Record | None:
    return launches.record(launches.folder_of(home, known.session.launch))


def _by_hand(home: Home, session: Session) -> str | None:
    folder = launches.folder_of(home, session.launch)
    if (record := launches.record(folder)) is None:
        return None
    settings = launches.own_settings(folder, record)
    return resume_command.by_hand(record, session.conversation, settings)


def _described(home: Home, state: State, known: Ended) -> dict[str, Any]:
    session, launch, record = known.session, known.session.launch, _record(home, known)
    script = without_tokens(shlex.join(record.script)) if record else ""
    return {
        "id": session.id,
        "name": session.name,
        "label": session.label,
        "window": launch.window.label if launch.window else None,
        "folder": launch.folder,
        "conversation": session.conversation,
        "pool": pool_of(state.policy, launch),
        "cause": known.cause.value,
        "lost_at": rfc3339(known.at_ms),
        "kept_until": rfc3339(known.at_ms + state.tuning.restorable_ms),
        "kept_for": span(known.at_ms + state.tuning.restorable_ms - state.now_ms),
        "mid_turn": restore.was_at_work(state, session),
        "automatic": not (restore.never(launch) or restore.only_on_request(launch)),
        "why": explain.lost(state, known),
        "asked": known.asked,
        "problem": known.problem,
        "command": _by_hand(home, session),
        "script": script or None,
    }


def as_text(listed: Sequence[dict[str, Any]]) -> Iterator[str]:
    for each in listed:
        yield output.wrapped(each["label"], "", "  ")
        doing = "in mid-turn" if each["mid_turn"] else "idle"
        facts = f"{output.short_path(each['folder'])} · {doing} · kept for {each['kept_for']}"
        yield output.wrapped(facts, "  ", "  ")
        yield output.wrapped(f"{each['why'][0].upper()}{each['why'][1:]}.", "  ", "  ")
        if each["script"]:
            yield f"  Its script: {printable(each['script'])}"
        if each["command"] and (each["problem"] or not each["automatic"]):
            yield f"  By hand: {printable(each['command'])}"
    if not all(each["asked"] for each in listed):
        yield "To bring them back: ccswitch restore --all"
    if not listed:
        yield "No session is lost."


def _chosen(state: State, words: Sequence[str]) -> list[str]:
    """The lost sessions that the words name, or all. One that runs again is no error."""
    lost, chosen = [known.session for known in state.lost.values()], []
    for word in words:
        if naming.candidates(lost, word):
            chosen.append(naming.one(lost, word).id)
        elif running := naming.candidates(state.sessions.values(), word):
            print(output.wrapped(f"{running[0].label} is running.", "", "  "))
        else:
            raise Problem(f"no lost session is called {word}; `ccswitch restore` lists them")
    return list(dict.fromkeys(chosen)) if words else restore.in_order(state)


def forget(home: Home, words: Sequence[str]) -> int:
    state = peek(home).state
    names = _chosen(state, words)
    if names:
        effects.submit(home, [Forgotten(session=name) for name in names])
    for name in names:
        print(output.wrapped(f"Forgot {state.lost[name].session.label}.", "", "  "))
    return Exit.OK


def bring_back(home: Home, words: Sequence[str]) -> int:
    state = peek(home).state
    if "config" in state.problems:
        raise Problem(state.problems["config"])
    wanted, code = {}, Exit.OK
    for known in (state.lost[name] for name in _chosen(state, words)):
        if not restore.may_be_asked_for(known.session.launch, by_name=bool(words)):
            say(_left_out(home, known))
            code = Exit.FAILED if words else code
        else:
            wanted[known.session.id] = known
    if not wanted:
        print("" if words or state.lost else "No session is lost.\n", end="")
        return code
    ways = {_way_in(record) for known in wanted.values() if (record := _record(home, known))}
    effects.submit(home, [RestoreRequested(session=n) for n in wanted])
    codes = list(_outcomes(home, wanted))
    if Exit.OK in codes:
        print("\n".join(sorted(filter(None, ways))))
    return max([code, *codes], key=lambda each: (each is Exit.FAILED, each))


def _left_out(home: Home, known: Ended) -> str:
    session, command = known.session, _by_hand(home, known.session)
    if cause := restore.never(session.launch):
        return f"{session.label} cannot be restored: {cause}. By hand: {command}"
    return (
        f"{session.label} is left out: {restore.only_on_request(session.launch)}. To run it "
        f"without that: ccswitch restore {session.id}. By hand: {command}"
    )


def _way_in(record: Record) -> str | None:
    try:
        socket = reopen.server(record).socket
    except Problem:
        return None
    which = [] if socket.endswith("/default") else ["-S", socket]
    return f"To look: {printable(shlex.join(['tmux', *which, 'attach']))}"


def _outcomes(home: Home, wanted: dict[str, Ended]) -> Iterator[Exit]:
    """Prints each restore's outcome as it comes. The restores go on even if this is killed."""
    waiting = dict(wanted)
    while waiting:
        time.sleep(_POLL_S)
        state = peek(home).state
        for name in list(waiting):
            if outcome := _outcome(state, waiting[name]):
                del waiting[name]
                text, code = outcome
                print(output.wrapped(text, "", "  "), flush=True) if not code else say(text)
                yield code
        if any(_is_due(state, name) for name in waiting):
            effects.submit(home)


def _is_due(state: State, name: str) -> bool:
    return restore.plan(state, state.lost[name]).reason is None


def _outcome(state: State, asked: Ended) -> tuple[str, Exit] | None:
    name, label = asked.session.id, asked.session.label
    known, session = state.lost.get(name), state.sessions.get(name)
    if session and not known:
        then = ", and goes on" if restore.was_at_work(state, asked.session) else ""
        return f"{session.label} is back on {session.account}{then}.", Exit.OK
    if known is None:
        return f"{label} is no longer lost.", Exit.OK
    if session:
        late = state.now_ms - session.launch.at_ms >= state.tuning.start_within_ms
        return (
            (f"{session.label}: {explain.session(state, session)}", Exit.FAILED) if late else None
        )
    plan = restore.plan(state, known)
    if plan.reason is None or plan.wait is Wait.BRIEF:
        return None
    return f"{label}: {plan.why}", Exit.NO_ROOM if plan.wait is Wait.FOR_ROOM else Exit.FAILED
