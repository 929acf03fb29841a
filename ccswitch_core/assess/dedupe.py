"""Tells news from repeats, so that looking often does not make the log grow."""

from ccswitch_core import events as on
from ccswitch_core.facts import family
from ccswitch_core.fold.clock_shift import is_ahead
from ccswitch_core.fold.observations import is_charged, turn_of
from ccswitch_core.state import WORKING, FirstReply, Session, State
from ccswitch_core.values import replace


def is_news(state: State, event: on.Event) -> bool:
    if isinstance(event, on.PolicySet):
        return event.policy != state.policy
    if isinstance(event, on.Health):
        return event.problem != state.problems.get(event.part)
    if isinstance(event, on.TokensDated):
        return event.added_ms != state.tokens_added_ms
    if not isinstance(event, on.SessionEvent):
        return True
    session = state.sessions.get(event.session)
    if session is None:
        return False
    if event.launch < session.launch.number:
        # The new launch may be heard of before the restart that started it.
        return isinstance(event, on.Dispatched) and session.move is not None
    return _is_news_of(state, session, event)


def is_watched(session: Session) -> bool:
    """True if a kill or a park may be near, so that every detail of the turn matters."""
    run = session.run
    waits = run.boundaries or run.held_prompt or run.relay
    return bool(waits or run.hold or run.inspect_ms or session.move)


def _is_news_of(state: State, session: Session, event: on.SessionEvent) -> bool:
    run = session.run
    match event:
        case on.Gone():
            return not run.gone or event.status is not None
        case on.WindowSeen():
            return event.window != session.launch.window
        case on.Bound():
            was = session.launch
            return (event.pool, event.origins, event.visits) != (was.pool, was.origins, was.visits)
        case on.Metered():
            return _meter_is_news(state, session, event)
        case on.RegistrySeen():
            known = (event.conversation, event.name) == (session.conversation, session.name)
            changed = (event.activity, event.sent_ms) != (run.registry, run.sent_ms)
            return changed or (event.activity is not None and not known)
        case on.Examined():
            return event.findings != run.findings
        case on.BoundariesSeen():
            return {*event.boundaries} != {*run.boundaries, run.held_prompt, run.relay} - {None}
        case on.TranscriptSeen():
            return _transcript_is_news(state, session, event)
        case _:
            return True


def _meter_is_news(state: State, session: Session, event: on.Metered) -> bool:
    if event.model and family(event.model) != session.model:
        return True
    new, old = event.reading, session.run.reading
    if new is None or new == old:
        return False
    if old is None or is_ahead(state, old.at_ms):
        return True
    if (new.five_hour, new.week) != (old.five_hour, old.week) or is_ahead(state, new.at_ms):
        return True
    # The same figures from a later reply matter if they spare a probe, or correct one.
    known = state.account(session.account).reading
    agrees = known and (new.five_hour, new.week) == (known.five_hour, known.week)
    age_ms = new.at_ms - (known.at_ms if known and agrees else old.at_ms)
    repeat_ms = state.policy.probe_every_ms * state.tuning.repeat_reading_pct // 100
    return new.at_ms > old.at_ms and (not agrees or age_ms >= repeat_ms)


def _transcript_is_news(state: State, session: Session, event: on.TranscriptSeen) -> bool:
    """Going from one tool to the next is no news, unless a move may be near."""
    run = session.run
    if event.conversation != session.conversation:
        return False
    old, new = run.turn, turn_of(state, run, event)
    if event.agent is not None:
        return new.sidechain_wall is not None and not is_charged(session, new.sidechain_wall)
    watched = is_watched(session) or run.parked_ms
    unmetered = session.owes or session.first_reply is not FirstReply.NOT_DUE
    calm = not (watched or unmetered)
    if calm and old.phase in WORKING and new.phase in WORKING and old.reply:
        return old != replace(new, phase=old.phase, reply=old.reply, results=old.results)
    return new != old or event.size != run.transcript_size
