"""The hint that each step leaves for a session's hooks. `hook_rules` is what they do with it."""

from typing import NotRequired, TypedDict

from ccswitch_core.assess import burn, pools, priority
from ccswitch_core.assess.activity import is_parked, is_unanswered
from ccswitch_core.assess.conditions import is_stopped
from ccswitch_core.assess.holds import hold_deadline, prompt_deadline
from ccswitch_core.assess.ranking import must_yield, unknown
from ccswitch_core.facts import Boundary, Priority, Relayed, Window, used
from ccswitch_core.fold.history import windows_in_a_week
from ccswitch_core.policy import Lines
from ccswitch_core.present.status import TICK_STOPPED_MS
from ccswitch_core.rules import order, probes, prompt_move
from ccswitch_core.rules.plan import Wait
from ccswitch_core.state import FirstReply, Session, State
from ccswitch_core.units import DAY, HOUR

# Every window has reset by then.
_LONGEST_WAIT_MS = 8 * DAY


class WindowHint(TypedDict):
    used_bp: int | None
    resets_ms: int | None
    # A reading this high starts a step.
    wake_bp: int | None
    # A boundary at a reading this high asks whether it may go on.
    ask_bp: int | None
    request_bp: int
    # Once the window has reset, the lines ahead are these.
    first_wake_bp: int
    first_ask_bp: int


class Answer(TypedDict):
    """The answer to a hook that waits: go on at `until_ms` (at once if 0), or park the turn."""

    until_ms: int
    park: bool
    # To a relay that keeps a result back: as in `order.Ending`.
    failed: NotRequired[bool]
    why: NotRequired[str]


class Fence(TypedDict):
    """What the hooks need to keep a conversation in its pool."""

    # As in `Launch`. The hooks note these for a conversation that has a pool.
    binding: pools.Binding | None
    # Why no request may go out, if none may.
    barred: str | None
    folders: list[pools.Folder]
    closed: list[str]


class Hint(TypedDict):
    account: str
    started: bool
    # The launch's last reading that the figures below take in.
    read_ms: int
    five_hour: WindowHint
    seven_day: WindowHint
    # Every boundary asks, and so does the next prompt.
    hold: bool
    hold_prompt: bool
    # The relay asks before it gives an idle client the program's next prompt.
    hold_message: bool
    # Every hook starts a step, and so does the next fresh reading.
    wake_on_hook: bool
    wake_on_reading: bool
    answers: dict[str, Answer]
    # The tick has stopped if it has not run for this long.
    tick_within_ms: int
    # No step has reported that yet.
    tick_unreported: bool
    parked: bool
    parked_until_ms: int | None
    # A prompt was stopped for a move that fell through.
    unanswered: bool
    # The subagents that a move stopped, and that have not been seen to come back.
    awaited: list[str]
    # None where there are no pools.
    fence: Fence | None


def hint(state: State, session: Session) -> Hint:
    run, name, tuning = session.run, session.account, state.tuning
    shared, own = state.account(name).reading, run.reading
    known = own is not None and burn.burn(state, name) is not None
    request_bp = tuning.known_request_bp if known else tuning.unread_request_bp
    lines, low = state.policy.five_hour_lines(name), session.priority is Priority.LOW
    five_hour = _window(
        state,
        shared.five_hour if shared else None,
        own.five_hour if own else None,
        lines,
        request_bp,
        (lines.polite, priority.last_line_bp(state, name)) if low else (),
    )
    weekly, worth = state.policy.weekly_lines(name), windows_in_a_week(state, name)
    seven_day = _window(
        state,
        shared.week if shared else None,
        own.week if own else None,
        weekly,
        int(request_bp / worth),
        (weekly.polite,) if low else (),
    )
    if run.agents and not run.misfit:
        ahead_bp = burn.swarm(state, name) * burn.stopping_ms(state) / HOUR
        five_hour = _with_subagents(state, five_hour, lines, ahead_bp, 1)
        seven_day = _with_subagents(state, seven_day, weekly, ahead_bp, worth)
    waiting = filter(None, (*run.boundaries, run.held_prompt, run.relay))
    is_wanted, streamed = prompt_move.wanted(state, session) is not None, session.launch.streamed
    left_out = state.left_out.get(session.id)
    return Hint(
        account=name,
        started=run.started,
        read_ms=own.at_ms if own else 0,
        five_hour=five_hour,
        seven_day=seven_day,
        hold=run.hold is not None,
        hold_prompt=not streamed and (is_wanted or _is_leaving(session)),
        hold_message=streamed and (is_wanted or session.move is not None),
        wake_on_hook=_hooks_matter(state, session),
        wake_on_reading=own is None
        and (shared is None or session.first_reply is not FirstReply.NOT_DUE),
        answers={each.id: _answer(state, session, each) for each in waiting},
        tick_within_ms=TICK_STOPPED_MS,
        tick_unreported="tick" not in state.problems,
        parked=is_parked(run),
        parked_until_ms=run.parked_until_ms,
        unanswered=is_unanswered(state, run) and not session.move,
        awaited=[*run.awaited, *(left_out.agents if left_out else ())],
        fence=_fence(state, session) if state.policy.pools or session.launch.pool else None,
    )


def _is_leaving(session: Session) -> bool:
    """True if a move is about to end this client.

    A prompt that comes now calls that move off, and waits so that it can have a move of its own.
    """
    return session.move is not None and session.move.intent.launch == session.launch.number


def _fence(state: State, session: Session) -> Fence:
    policy, launch = state.policy, session.launch
    folders, closed = pools.closed_to_tools(policy, launch)
    return Fence(
        binding=pools.Binding.of(launch) if pools.pool_of(policy, launch) else None,
        barred=pools.barred(state, session),
        folders=folders,
        closed=closed,
    )


def _hooks_matter(state: State, session: Session) -> bool:
    """True if each hook of the session should start a step.

    With nowhere to go, the start or end of a turn changes nothing until it is time to park.
    """
    run = session.run
    if session.move or run.inspect_ms or run.hold or run.awaited:
        return True
    if session.id in state.lost:
        return True  # the next in line waits for its start
    if must_yield(state, session):
        return True  # it may have been placed past its line, and is held only once it has started
    wait = order.plan(state, session).wait
    if wait is Wait.FOR_ROOM:
        return is_stopped(state, session)
    return wait is not Wait.NONE


def _with_subagents(
    state: State, window: WindowHint, lines: Lines, ahead_bp: float, worth: float
) -> WindowHint:
    """Have steps start more often near the hard line, since subagents can burst."""
    used_bp = window["used_bp"] or 0
    if used_bp >= lines.hard or window["wake_bp"] is None:
        return window
    from_bp = min(lines.polite, lines.hard - int(ahead_bp / worth))
    next_bp = from_bp if used_bp < from_bp else used_bp + int(state.tuning.watch_step_bp / worth)
    return {**window, "wake_bp": min(next_bp, window["wake_bp"])}


def _window(
    state: State,
    shared: Window | None,
    own: Window | None,
    lines: Lines,
    request_bp: int,
    also_stops_at: tuple[int, ...],
) -> WindowHint:
    """The hint for one window. It names only the lines still ahead, so each is reported once."""
    known_bp = used(shared, state.now_ms)
    own_is_newer = own and shared and own.resets_ms != shared.resets_ms
    seen_bp = max(known_bp, used(own, state.now_ms) if own_is_newer else 0)
    stops = (*also_stops_at, lines.hard, lines.refuse)
    return WindowHint(
        used_bp=known_bp if shared else None,
        resets_ms=shared.resets_ms if shared else None,
        wake_bp=min((line for line in (lines.polite, *stops) if line > seen_bp), default=None),
        ask_bp=min((line for line in stops if line > seen_bp), default=None),
        request_bp=request_bp,
        first_wake_bp=lines.polite,
        first_ask_bp=min(stops),
    )


def _answer(state: State, session: Session, boundary: Boundary) -> Answer:
    run = session.run
    if boundary.relayed is Relayed.MESSAGE:
        may_open = any(probes.in_flight(state, name) for name in unknown(state, session))
        moving = session.move or may_open or order.plan(state, session).reason is None
        return Answer(until_ms=prompt_deadline(state, boundary) if moving else 0, park=False)
    if boundary.relayed:
        goes_on, failed, why = order.ending(state, session)
        until_ms = boundary.since_ms + _LONGEST_WAIT_MS if goes_on else 0
        return Answer(until_ms=until_ms, park=False, failed=failed, why=why)
    if boundary.prompt:
        if session.move:
            moving = _is_leaving(session)
        else:
            moving = prompt_move.at_prompt(state, session) is not None
        return Answer(until_ms=prompt_deadline(state, boundary) if moving else 0, park=False)
    # A subagent that is told to stop is reported as finished, so one is only ever held.
    if boundary.agent is None and is_parked(run) and not session.move:
        return Answer(until_ms=0, park=True)
    holding = run.hold is not None or session.move is not None
    return Answer(until_ms=hold_deadline(state, run, boundary) if holding else 0, park=False)
