"""The obstacles that keep a session from being restarted, however much a rule wants it.

Each function gives the plan to stay, or None if its obstacle is not there. The obstacles to the
four claims of a proof come from `kill_proof`.
"""

from ccswitch_core.actions import Force, Inspect, MoveKind, Reason, Rehearse
from ccswitch_core.assess.activity import has_stopped
from ccswitch_core.assess.phrases import when
from ccswitch_core.assess.tiers import frees_at
from ccswitch_core.fold.sessions import failures_of
from ccswitch_core.rules import kill_proof, rehearsal
from ccswitch_core.rules.plan import Plan, Wait, brief_wait
from ccswitch_core.state import Session, State
from ccswitch_core.units import DAY, HOUR, span


def on_restart(state: State, session: Session, *, asked: bool = False) -> Plan | None:
    """The obstacles to any restart. A pause does not stop one that the operator `asked` for."""
    rescue = has_stopped(state, session)
    return (
        unproved(state, session, Force.FORCED)
        or (None if asked else paused(state))
        or hourly_limit(state, session, rescue=rescue)
        or backing_off(state, session, rescue=rescue)
    )


def on_choice(state: State, session: Session) -> Plan | None:
    """The obstacles to moving a session that can still work where it is."""
    return on_restart(state, session) or failed_resumes(state) or open_dialog(state, session)


def unproved(state: State, session: Session, force: Force, cause: str = "") -> Plan | None:
    """The first known obstacle to a move of this force. `cause` is why the move is wanted."""
    found = kill_proof.known_against(state, session, force)
    return wait_out(state, session, found[0], cause) if found else None


def wait_out(state: State, session: Session, obstacle: kill_proof.Obstacle, cause: str) -> Plan:
    """The plan to wait for an obstacle to end.

    No event says that a person has left, so it may look again.
    """
    tuning, review_ms = state.tuning, obstacle.until_ms
    why = f"{cause}, but {obstacle.why}" if cause else obstacle.why
    wait = Wait.BRIEF if obstacle.passing else Wait.FOR_PERSON
    looks: tuple[Inspect | Rehearse, ...] = ()
    if obstacle.reason is Reason.IN_USE and review_ms is None:
        review_ms = state.now_ms + tuning.recheck_person_ms
    elif obstacle.reason is Reason.RESUME_DIALOG:
        looks = rehearsal.due(state, session)
    elif review_ms is None and has_stopped(state, session) and not session.launch.fixed:
        # No hook runs in a session that has stopped, and there may be no tick.
        review_ms = state.now_ms + tuning.recheck_stopped_ms
    elif obstacle.reason is Reason.TYPED_INPUT and review_ms:
        look_ms = session.run.pane_ms + tuning.recheck_person_ms
        if state.now_ms < look_ms:
            review_ms = min(review_ms, look_ms)
        elif not session.run.inspect_ms:
            looks = (Inspect(session=session.id),)
    elif obstacle.reason is Reason.TYPED_INPUT and obstacle.stops is Force.URGENT:
        # A draft that cannot be saved may since have been deleted.
        outdated = state.now_ms - session.run.pane_ms >= tuning.bad_look_ms
        looks = (Inspect(session=session.id),) if outdated and not session.run.inspect_ms else ()
    return Plan(reason=obstacle.reason, why=why, wait=wait, actions=looks, review_ms=review_ms)


def paused(state: State) -> Plan | None:
    if not state.paused:
        return None
    return Plan(reason=Reason.PAUSED, why="moves are paused until you run: ccswitch resume")


def hourly_limit(state: State, session: Session, *, rescue: bool) -> Plan | None:
    """The limit on restarts in an hour.

    Rescues count apart, so chosen moves never use up a heal.
    """
    made = [each.at_ms for each in session.spent if each.killed and each.rescue == rescue]
    recent = [at_ms for at_ms in made if state.now_ms - at_ms < HOUR]
    if len(recent) < (limit := state.tuning.restarts_per_hour):
        return None
    until_ms = recent[-limit] + HOUR if limit else None
    why = f"{limit} {'heals' if rescue else 'moves'} in an hour is the limit"
    why += f", which holds until {when(state, until_ms)}" if until_ms else ""
    return Plan(reason=Reason.HOURLY_LIMIT, why=why, review_ms=until_ms)


def backing_off(state: State, session: Session, *, rescue: bool) -> Plan | None:
    """The wait after a move has failed. It grows with each failure in a row.

    A held prompt cannot wait, so each gets one try if the last move killed nothing.
    """
    if not (failures := failures_of(session, rescue=rescue)):
        return None
    prompt, tried = session.run.held_prompt, session.spent[-1:]
    if prompt and any(not last.killed and last.at_ms < prompt.since_ms for last in tried):
        return None
    delays_ms = state.tuning.move_back_off_ms
    retry_ms = session.failed_ms + delays_ms[min(failures, len(delays_ms)) - 1]
    if state.now_ms >= retry_ms:
        return None
    why = f"{session.failure}; it is tried again in {span(retry_ms - state.now_ms)}"
    return brief_wait(Reason.BACKING_OFF, why, retry_ms)


def failed_resumes(state: State) -> Plan | None:
    if state.failed_resumes < state.tuning.failed_resumes_limit:
        return None
    why = "two resumes failed, so voluntary moves wait until one works or you run: ccswitch resume"
    return Plan(reason=Reason.PAUSED, why=why)


def open_dialog(state: State, session: Session) -> Plan | None:
    found = kill_proof.against(state, session, Force.URGENT)
    dialog = next((obstacle for obstacle in found if obstacle.reason is Reason.DIALOG), None)
    return wait_out(state, session, dialog, "") if dialog else None


def heal_limit(state: State, session: Session, kind: MoveKind, cause: str) -> Plan | None:
    """The limit on heals in a day.

    Each kind counts apart, so an outage leaves the heals for walls.
    """
    heals = heals_today(state, session, kind)
    if len(heals) < state.policy.max_heals_per_day:
        return None
    times = [frees_at(state, session.account, session.model), heals[0] + DAY if heals else None]
    until_ms = min(filter(None, times), default=None)
    until = f" until {when(state, until_ms)}" if until_ms else ""
    why = f"{cause}; held{until}, since it has had {len(heals)} such heals in 24 hours"
    return Plan(reason=Reason.HEAL_CAP, why=why, review_ms=until_ms)


def heals_today(state: State, session: Session, kind: MoveKind) -> list[int]:
    """The times of the session's heals of this kind in the last 24 hours."""
    return [
        spent.at_ms
        for spent in session.spent
        if spent.kind is kind and spent.rescue and spent.killed
        if state.now_ms - spent.at_ms < DAY
    ]
