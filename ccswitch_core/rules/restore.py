"""Whether a lost session comes back, when, and whether it gets a prompt.

A `Restore` only opens a tmux window. The client starts once `placement` has given it an account. A
second try is turned away there, so no number of tries can double a conversation.
"""

from ccswitch_core.actions import Moment, Reason, Restore, RestoreFailed
from ccswitch_core.assess.activity import has_stopped, mid_turn, only_stop_hooks_run, stoppage
from ccswitch_core.assess.phrases import when_one_frees
from ccswitch_core.assess.pools import accounts_for, is_pinned, of_pool, pool_of
from ccswitch_core.assess.priority import is_left_to_others
from ccswitch_core.assess.ranking import ranking
from ccswitch_core.assess.tiers import Tier
from ccswitch_core.facts import Launch, Loss, Priority
from ccswitch_core.rules import obstacles, stagger
from ccswitch_core.rules.plan import Plan, Wait, brief_wait
from ccswitch_core.state import Ended, FirstReply, Phase, Session, State, Trouble
from ccswitch_core.units import HOUR

CAUSES = {Loss.TMUX: "tmux died", Loss.REBOOT: "the machine restarted"}


def in_order(state: State) -> list[str]:
    """The ids of the lost sessions: by priority, and then in the order of their tmux windows."""

    def place(name: str) -> tuple[int, int, str]:
        session = state.ended[name].session
        window = session.launch.window
        return session.priority.rank, window.index if window else 0, name

    return sorted(state.lost, key=place)


def plan(state: State, known: Ended) -> Plan:
    if known.session.id in state.sessions:
        return brief_wait(Reason.STARTING, "its client is starting")
    return (
        _unwanted(state, known)
        or _under_way(state, known)
        or _held_up(state, known)
        or Plan(actions=(_intent(state, known),), review_ms=_due_ms(state, state.now_ms))
    )


def never(launch: Launch) -> str | None:
    """Why the session cannot be restored at all, if so."""
    if launch.headless:
        return "it was a headless job, and whatever read its output is gone"
    return launch.fixed


def only_on_request(launch: Launch) -> str | None:
    """Why `restore = "auto"` passes the session over, if it does: it would not be as it was."""
    if launch.confined:
        return f"it ran {launch.confined}, which cannot be set up again"
    if launch.scripted:
        return "it ran under a script, which will not go on after it"
    return None if launch.pane else "it did not run in tmux"


def may_be_asked_for(launch: Launch, *, by_name: bool) -> bool:
    """True if a request may bring the session back. One that would lose a sandbox must be named."""
    return not never(launch) and (by_name or not launch.confined)


def would_double(state: State, known: Ended) -> str | None:
    conversation = known.session.conversation
    for other in state.sessions.values():
        has = other.conversation if other.run.started else other.launch.resumes
        if other.id == known.session.id or conversation in (has, other.conversation):
            return f"its conversation is open in {other.label}"
    return None


def accounts(state: State, known: Ended) -> list[str]:
    session = known.session
    return [session.account] if is_pinned(state, session) else accounts_for(state, session.launch)


def was_at_work(state: State, session: Session) -> bool:
    """True if the session was in a turn, or was stopped short by anything but a person."""
    run = session.run
    intent = session.move.intent if session.move else None
    # Once the next launch has begun, `first_reply` says whether the prompt was really sent.
    if intent and intent.prompt and intent.launch == session.launch.number:
        return intent.moment is not Moment.PROMPT or has_stopped(state, session)
    if run.turn.phase is Phase.INTERRUPTED:
        return False
    if session.first_reply is FirstReply.DUE and run.turn.phase is Phase.NONE:
        return True
    if fault := stoppage(state, session):
        curable = fault.trouble not in (Trouble.INCURABLE, Trouble.UNKNOWN)
        return curable and not run.turn.failed_to_compact
    working = mid_turn(state, run) and not only_stop_hooks_run(run)
    return working or has_stopped(state, session) or bool(run.agents)


def _unwanted(state: State, known: Ended) -> Plan | None:
    launch = known.session.launch
    if cause := never(launch):
        return Plan(reason=Reason.UNMOVABLE, why=f"it cannot be restored: {cause}")
    if known.asked:
        return None
    if known.problem:
        return Plan(reason=Reason.RELAUNCH_FAILED, why=f"its restore failed: {known.problem}")
    if cause := only_on_request(launch):
        return Plan(reason=Reason.LOST, why=f"it is restored only if you ask, since {cause}")
    if state.policy.restore != "auto":
        return Plan(reason=Reason.LOST, why="it comes back when you ask")
    was = known.session
    if was.restores >= state.tuning.auto_restores and known.at_ms - was.restored_ms < HOUR:
        why = (
            f"it is restored only if you ask, since it was lost again after {was.restores} restores"
        )
        return Plan(reason=Reason.HOURLY_LIMIT, why=why)
    if state.tick_ms < known.at_ms:
        return brief_wait(Reason.LOST, "the next tick restores it")
    return obstacles.paused(state)


def _due_ms(state: State, tried_ms: int) -> int:
    return tried_ms + state.tuning.start_within_ms


def _under_way(state: State, known: Ended) -> Plan | None:
    if known.intent is None:
        return None
    if state.now_ms < (due_ms := _due_ms(state, known.tried_ms)):
        return brief_wait(Reason.STARTING, "its tmux window is being opened", due_ms)
    if known.tries < state.tuning.restore_tries:
        return None
    failed = RestoreFailed(session=known.session.id, why="nothing started in its tmux window")
    return Plan(actions=(failed,))


def _held_up(state: State, known: Ended) -> Plan | None:
    session, names = known.session, accounts(state, known)
    if doubled := would_double(state, known):
        return Plan(reason=Reason.RUNNING, why=doubled)
    # An idle one spends nothing, whatever its priority.
    priority = session.priority if was_at_work(state, session) else Priority.NORMAL
    if all(
        rank.tier is Tier.CAPPED or is_left_to_others(state, rank.account, priority, rank.tier)
        for rank in ranking(state, names, session.model)
    ):
        at_ms, when = when_one_frees(state, names, session.model, priority)
        lack = f"no account{of_pool(pool_of(state.policy, session.launch))} has room for it"
        lack = f"it is pinned to {session.account}" if is_pinned(state, session) else lack
        why = f"it is restored once there is room: {lack}; {when}"
        return Plan(reason=Reason.NOWHERE, why=why, wait=Wait.FOR_ROOM, review_ms=at_ms)
    starting = (each.tried_ms for each in state.lost.values() if each.intent)
    if state.now_ms < (turn_ms := stagger.after(state, starting)):
        return brief_wait(Reason.STAGGERED, "it follows those that are starting", turn_ms)
    return None


def _intent(state: State, known: Ended) -> Restore:
    session, prompt = known.session, was_at_work(state, known.session)
    assert session.conversation, "only a session that has one is kept"
    cut = session.move.intent.cut_agents if session.move else ()
    how = "a restore was asked for" if known.asked else 'restore is "auto"'
    return Restore(
        session=session.id,
        launch=session.launch.number,
        conversation=session.conversation,
        reason=Reason.REQUESTED if known.asked else Reason.LOST,
        why=f"it was lost when {CAUSES[known.cause]}, and {how}"
        + ("; its turn goes on" if prompt else ""),
        prompt=prompt,
        cut_agents=tuple(dict.fromkeys((*session.run.agents, *session.run.awaited, *cut))),
    )
