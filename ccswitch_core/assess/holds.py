"""Which of a session's threads are held at a boundary, where a kill would lose nothing."""

from ccswitch_core.assess.activity import mid_turn
from ccswitch_core.facts import Activity, Boundary
from ccswitch_core.state import Phase, Run, State


def grace_ms(state: State, run: Run) -> int:
    """How long a move waits for every thread to reach a boundary."""
    return min(state.policy.hard_grace_ms * run.graces, state.tuning.parked_hold_ms)


def hold_deadline(state: State, run: Run, boundary: Boundary) -> int:
    """When a waiting hook lets go, if the move has not come."""
    parking = run.hold and run.hold.parking
    usual_ms = grace_ms(state, run) + state.tuning.hold_slack_ms
    limit_ms = state.tuning.parked_hold_ms if parking else usual_ms
    return max(boundary.since_ms, run.hold_ms) + limit_ms


def held(state: State, run: Run) -> dict[str | None, Boundary]:
    """The threads that will stay at a boundary long enough. The main thread is `None`."""
    return {
        boundary.agent: boundary
        for boundary in run.boundaries
        if hold_deadline(state, run, boundary) - state.now_ms > state.tuning.hold_safety_ms
    }


def prompt_deadline(state: State, prompt: Boundary) -> int:
    """When the hook that holds a prompt lets it go, if the move has not come."""
    return prompt.since_ms + state.tuning.prompt_hold_ms


def holds_prompt(state: State, run: Run) -> bool:
    """True if a prompt is held, and will be for long enough. Another hook may have blocked it."""
    if run.held_prompt is None or run.registry is not Activity.BUSY:
        return False
    return prompt_deadline(state, run.held_prompt) - state.now_ms > state.tuning.hold_safety_ms


def main_at_rest(state: State, run: Run) -> bool:
    """True if the main thread has no request or tool running, and its results are on disk."""
    if boundary := held(state, run).get(None):
        saved = not boundary.tools or not set(boundary.tools).isdisjoint(run.turn.results)
        return saved and run.turn.phase is not Phase.TOOL
    return run.turn.phase is Phase.DELEGATED or not mid_turn(state, run)


def agents_held(state: State, run: Run) -> bool:
    """True if every subagent waits at a boundary, or there is none."""
    return held(state, run).keys() >= set(run.agents)


def at_boundary(state: State, run: Run) -> bool:
    return bool(held(state, run)) and main_at_rest(state, run) and agents_held(state, run)
