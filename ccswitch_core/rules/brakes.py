"""What keeps a session from being restarted, however much a rule wants it.

Each brake gives the plan to stay, or None if it does not apply.
"""

from attrs import evolve as replace

from ccswitch_core.actions import Force, Inspect, MoveKind, Reason
from ccswitch_core.assess.activity import activity
from ccswitch_core.assess.tiers import Tier, frees_at, tier
from ccswitch_core.facts import Activity
from ccswitch_core.rules import kill_proof
from ccswitch_core.rules.plan import Plan, Wait, brief_wait
from ccswitch_core.state import Session, State
from ccswitch_core.units import DAY, HOUR


def brake(state: State, session: Session, *, asked: bool = False) -> Plan | None:
    """The brakes on every restart. A pause stops none that the operator `asked` for."""
    return (
        unproved(state, session, Force.FORCED)
        or (None if asked else paused(state))
        or hourly_limit(state, session)
        or backing_off(state, session)
    )


def voluntary_brake(state: State, session: Session) -> Plan | None:
    """The brakes on moving a session that can still work where it is."""
    return (
        brake(state, session)
        or resume_dialog(session)
        or failed_resumes(state)
        or open_dialog(state, session)
    )


def unproved(state: State, session: Session, force: Force, cause: str = "") -> Plan | None:
    """What is already known to stop a move of this force. `cause` is why it is wanted."""
    doubts = kill_proof.known_against(state, session, force)
    return wait_out(state, session, doubts[0], cause) if doubts else None


def wait_out(state: State, session: Session, doubt: kill_proof.Doubt, cause: str) -> Plan:
    """A person comes and goes with no event, so that takes a look now and then."""
    tuning, review_ms = state.tuning, doubt.until_ms
    why = f"{cause}, but {doubt.why}" if cause else doubt.why
    wait = Wait.BRIEF if doubt.passing else Wait.FOR_PERSON
    looks: tuple[Inspect, ...] = ()
    if doubt.reason is Reason.IN_USE and review_ms is None:
        review_ms = state.now_ms + tuning.recheck_person_ms
    elif doubt.reason is Reason.TYPED_INPUT and review_ms:
        look_ms = session.run.pane_ms + tuning.recheck_person_ms
        if state.now_ms < look_ms:
            review_ms = min(review_ms, look_ms)
        elif not session.run.inspect_ms:
            looks = (Inspect(session=session.id),)
    return Plan(reason=doubt.reason, why=why, wait=wait, actions=looks, review_ms=review_ms)


def paused(state: State) -> Plan | None:
    if not state.paused:
        return None
    return Plan(reason=Reason.PAUSED, why="moves are paused (ccswitch resume)")


def hourly_limit(state: State, session: Session) -> Plan | None:
    """Only restarts that were made count, and the one that is under way."""
    recent = [s.at_ms for s in session.spent if s.killed and state.now_ms - s.at_ms < HOUR]
    if len(recent) < (limit := state.tuning.restarts_per_hour):
        return None
    why = f"{limit} restarts in the last hour is the limit"
    return Plan(reason=Reason.HOURLY_LIMIT, why=why, review_ms=recent[0] + HOUR if recent else None)


def backing_off(state: State, session: Session) -> Plan | None:
    """After a move that failed, and for longer after each further one."""
    if not session.failures:
        return None
    delays_ms = state.tuning.move_back_off_ms
    retry_ms = session.failed_ms + delays_ms[min(session.failures, len(delays_ms)) - 1]
    if state.now_ms >= retry_ms:
        return None
    return brief_wait(Reason.BACKING_OFF, session.failure, retry_ms)


def resume_dialog(session: Session) -> Plan | None:
    if not (dialog := session.launch.resume_dialog):
        return None
    return Plan(reason=Reason.RESUME_DIALOG, why=f"a resume would stop at a dialog: {dialog}")


def failed_resumes(state: State) -> Plan | None:
    if state.failed_resumes < state.tuning.failed_resumes_limit:
        return None
    why = "voluntary moves are paused after two failed resumes (ccswitch resume)"
    return Plan(reason=Reason.PAUSED, why=why)


def open_dialog(state: State, session: Session) -> Plan | None:
    found = kill_proof.against(state, session, Force.URGENT)
    dialog = next((doubt for doubt in found if doubt.reason is Reason.DIALOG), None)
    return wait_out(state, session, dialog, "") if dialog else None


def large_and_cold(state: State, session: Session, cause: str) -> Plan | None:
    """A large context that has lain idle may resume at a question, so it waits until it is used."""
    turn, tuning = session.run.turn, state.tuning
    idle_ms = state.now_ms - max(session.launch.at_ms, turn.prompt_ms, turn.reply_ms)
    if session.context_tokens <= tuning.summary_tokens or idle_ms < tuning.summary_idle_ms:
        return None
    own = tier(state, session.account, session.model)
    if own is Tier.CAPPED or activity(state, session) is not Activity.IDLE:
        return None
    why = f"{cause}; it will move once it is used, since a resume now may stop at a dialog"
    return replace(brief_wait(Reason.RESUME_DIALOG, why), hold=own >= Tier.HARD, early=True)


def heal_limit(state: State, session: Session, kind: MoveKind, cause: str) -> Plan | None:
    """Each kind of heal counts apart, so that an outage cannot use up the heals for walls."""
    heals = heals_today(state, session, kind)
    if len(heals) < state.policy.max_heals_per_day:
        return None
    why = f"{cause}; held, since it has had {len(heals)} such heals in 24 hours"
    times = [frees_at(state, session.account, session.model), heals[0] + DAY if heals else None]
    return Plan(reason=Reason.HEAL_CAP, why=why, review_ms=min(filter(None, times), default=None))


def heals_today(state: State, session: Session, kind: MoveKind) -> list[int]:
    """When each was made."""
    return [
        spent.at_ms
        for spent in session.spent
        if spent.kind is kind and spent.killed and state.now_ms - spent.at_ms < DAY
    ]
