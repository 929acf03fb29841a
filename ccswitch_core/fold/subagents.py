"""Which of the subagents that a move ended have come back, and which were left out."""

from attrs import evolve as replace

from ccswitch_core.events import Hooked
from ccswitch_core.facts import Hook
from ccswitch_core.state import LeftOut, Session, State


def followed(state: State, session: Session, event: Hooked) -> State:
    back = {event.agent} if event.hook is Hook.AGENT_START else set(event.agents)
    known = state.left_out.get(session.id)
    if not (known or session.run.awaited):
        return state
    awaited = tuple(agent for agent in session.run.awaited if agent not in back)
    left, at_ms = (known.agents, known.at_ms) if known else ((), 0)
    if awaited and event.hook is Hook.STOP and not event.reminded:
        left, at_ms, awaited = (*left, *awaited), state.now_ms, ()
    left_out = {name: each for name, each in state.left_out.items() if name != session.id}
    if left := tuple(agent for agent in left if agent not in back):
        left_out[session.id] = LeftOut(agents=left, at_ms=at_ms)
    return replace(state, left_out=left_out).with_session(session.with_run(awaited=awaited))
