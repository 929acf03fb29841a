"""What must hold of every kill and start, judged by the session as it was at that moment."""

from ccswitch_core.actions import Force, Moment, MoveKind, Respawn
from simulations.properties.broken import Broken, Property
from simulations.properties.truth import ROUNDING, Dated, Truth, has_stopped, is_rescue, share
from simulations.world.script import Manner
from simulations.world.session import Condition, Session
from simulations.world.threads import Doing
from simulations.world.timeline import MINUTE
from simulations.world.transcript import Kind

INTENT_LASTS_MS = MINUTE
# A probe that failed is not made again at once, and a token that was refused neither.
FAULT_LASTS_MS = 5 * MINUTE
REFUSED, OVERLOADED = 401, 529
_CAPPED = (MoveKind.WALLED_HEAL, MoveKind.WEDGE_HEAL)


def check(truth: Truth, session: Session) -> Respawn:
    """Called just before the kill. Gives the intent that it carries out."""
    dated = _intent(truth, session)
    _check_destination(truth, dated.intent)
    _check_prompt(session, dated.intent)
    _check_work_kept(session, dated.intent)
    _check_proof(truth, session, dated.intent)
    truth.kills[session.name].append(dated)
    truth.unresumed.append((session.name, dated.felt_ms))
    _check_limits(truth, session, dated.intent)
    return dated.intent


def _intent(truth: Truth, session: Session) -> Dated:
    name, kills = session.name, truth.kills[session.name]
    dated = next((each for each in reversed(truth.intents) if each.intent.session == name), None)
    if dated is None or dated.intent.launch != len(kills) + truth.unkilled[name]:
        raise Broken(Property.INTENT, f"{name} was killed with no intent for that launch")
    if truth.felt_ms - dated.felt_ms > INTENT_LASTS_MS and not truth.time.skew_ms:
        raise Broken(Property.INTENT, f"{name} was killed for an old intent: {dated.intent.why}")
    if session.account is None or session.account.name != dated.intent.account:
        raise Broken(Property.INTENT, f"{name} was not on {dated.intent.account}")
    return dated


def _check_destination(truth: Truth, intent: Respawn) -> None:
    """What happened there unseen is no fault of the choice, so only a probe's word counts."""
    to = intent.to
    if to not in truth.world.accounts:
        raise Broken(Property.DESTINATION, f"{intent.session} was sent to no account: {to}")
    if to in truth.refused or _is_known_spent(truth, to):
        raise Broken(Property.DESTINATION, f"{to} was known to be capped: {intent.why}")


def _is_known_spent(truth: Truth, name: str) -> bool:
    if (reading := truth.probed.get(name)) is None:
        return False
    now_ms, figures, policy = truth.time.local_ms, truth.figures(name), truth.policy
    windows = (
        (reading.five_hour, figures.five_hour or 0, policy.refuse_at_bp),
        (reading.week, figures.week, policy.weekly_refuse_at_bp),
    )
    return any(
        seen.used_bp >= line_bp and used >= share(line_bp) and (seen.resets_ms or 0) > now_ms
        for seen, used, line_bp in windows
        if seen
    )


def _check_prompt(session: Session, intent: Respawn) -> None:
    """Each prompt is answered once: by the old client, or else by the new one."""
    name = session.name
    if session.prompt_is_held or (_prompt_is_stopped(session) and not intent.prompt):
        raise Broken(Property.PROMPT, f"{name} lost its prompt: {intent.why}")
    if intent.moment is Moment.PROMPT and not _prompt_is_stopped(session):
        raise Broken(Property.PROMPT, f"{name} is to answer a prompt that it has already sent")
    if intent.prompt and not session.todo:
        raise Broken(Property.PROMPT, f"{name} was done with its prompt, and is given it again")


def _prompt_is_stopped(session: Session) -> bool:
    return any(entry.kind is Kind.PROMPT_STOPPED for entry in session.transcript.latest[-1:])


def _check_proof(truth: Truth, session: Session, intent: Respawn) -> None:
    name, conditions = session.name, session.conditions
    over: set[str] = {*conditions & {Condition.UNSAVED, Condition.EDITOR}}
    if intent.moment is Moment.PROMPT or not has_stopped(session):
        over |= conditions & {Condition.BAD_START}
    if _could_wait(truth, session, intent):
        if session.script.manner is Manner.JOB and name not in truth.low:
            raise Broken(Property.JOB, f"{name} could have been left to finish: {intent.why}")
        over |= conditions
        # Only a hook can tell of a task.
        heard = name not in truth.unheard
        over |= {f"a {kind}" for kind in session.tasks.values() if heard}
    if over:
        what = " and ".join(sorted(over))
        raise Broken(Property.PROOF, f"{name} was killed in spite of {what}: {intent.why}")


def _could_wait(truth: Truth, session: Session, intent: Respawn) -> bool:
    """True if nothing pressed for this kill. The intent can say so, but cannot say otherwise."""
    assert session.account
    is_job, policy = session.script.manner is Manner.JOB, truth.policy
    if not session.todo or intent.force is Force.POLITE:
        return True
    if intent.force is Force.EARLY:
        return not is_job
    # What ccswitch believes of an account can be wrong for long after the clock or a token changes.
    if truth.upset_ms or session.account.revoked:
        return False
    if intent.moment is Moment.PROMPT:
        hard = policy.switch_hard_at_bp, policy.weekly_hard_at_bp
        return not truth.is_past(session, *hard, by=-ROUNDING)
    polite = policy.switch_at_bp, policy.weekly_switch_at_bp
    may_burst = truth.is_past(session, *polite, by=-ROUNDING) or bool(session.agents)
    return not (has_stopped(session) or may_burst or session.undone)


def check_failure(truth: Truth, session: Session) -> None:
    """Called just before a caller is given an error. Only an error of the turn's own is its due."""
    name, failure = session.name, session.failure
    assert failure
    if failure.status == OVERLOADED or truth.time.now - truth.struck_ms < FAULT_LASTS_MS:
        return
    kind = MoveKind.AUTH_HEAL if failure.status == REFUSED else MoveKind.WALLED_HEAL
    capped = truth.heals_today(name, kind, MINUTE) >= truth.policy.max_heals_per_day
    hourly = truth.restarts_this_hour(name, MINUTE, rescues=True)
    if capped or hourly >= truth.policy.tuning.restarts_per_hour or truth.obstacles(name):
        return
    if session.script.waits:
        raise Broken(Property.JOB, f"{name} would wait for room, and was given an error")
    # An account that has changed lately may not have been read since.
    rooms = [each for each in truth.rooms(session) if each in truth.probed]
    if rooms and truth.time.now - truth.upset_ms > FAULT_LASTS_MS:
        raise Broken(Property.JOB, f"{name} was given an error, while {rooms[0]} has room")


def _check_work_kept(session: Session, intent: Respawn) -> None:
    assert session.main
    if session.todo and not intent.prompt:
        raise Broken(Property.WORK_KEPT, f"{session.name} lost its turn: {intent.why}")
    rescue = intent.kind in (*_CAPPED, MoveKind.WAKE)
    if rescue and session.main.doing in (Doing.STREAMING, Doing.TOOL):
        raise Broken(Property.WORK_KEPT, f"{session.name} was at work: {intent.why}")


def check_start(truth: Truth, session: Session, account: str, *, prompt: bool) -> None:
    """Every request of a client goes to the account that it started on."""
    name = session.name
    if not truth.may_use(session, account):
        pool = truth.pool_of(session)
        raise Broken(Property.POOL, f"{name} started on {account}, and its pool is {pool}")
    if session.main:
        raise Broken(Property.ONE_CLIENT, f"{name} got a second client")
    if truth.kills[name] and (made := (name, truth.kills[name][-1].felt_ms)) in truth.unresumed:
        in_time = truth.felt_ms - made[1] < truth.policy.tuning.start_within_ms
        if in_time and name not in truth.lost:
            truth.unresumed.remove(made)
    truth.hindered.discard(name)
    if name in truth.lost:
        truth.lost.remove(name)
        truth.asked_back.discard(name)
        truth.restores[name] += 1
        if prompt != bool(session.todo):
            what = "was done, and told to go on" if prompt else "lost its turn"
            raise Broken(Property.WORK_KEPT, f"{name} {what} in a restore")


def _check_limits(truth: Truth, session: Session, intent: Respawn) -> None:
    name = intent.session
    # A wake has no daily limit, so a heal must not pass for one.
    moves_off = intent.kind is MoveKind.WAKE and intent.to != intent.account
    if moves_off and session.failure and not (name in truth.hindered or truth.upset_ms):
        raise Broken(
            Property.LIMITS, f"{name} never waited for room, and its heal is called a wake"
        )
    heals = truth.heals_today(name, intent.kind)
    if intent.kind in _CAPPED and heals > truth.policy.max_heals_per_day:
        raise Broken(Property.LIMITS, f"{name} has had {heals} {intent.kind}s in a day")
    # The budget is charged at the intent, a moment before the kill.
    made = truth.restarts_this_hour(name, -INTENT_LASTS_MS, rescues=is_rescue(intent))
    if made > truth.policy.tuning.restarts_per_hour:
        raise Broken(Property.LIMITS, f"{name} has had {made} restarts in an hour")
