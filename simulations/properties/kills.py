"""What must hold of every kill and start, judged by the session as it was at that moment."""

from ccswitch_core.actions import MoveKind, Respawn
from simulations.properties.broken import Broken, Property
from simulations.properties.truth import Dated, Truth, is_rescue, share
from simulations.world.session import Session
from simulations.world.threads import Doing
from simulations.world.timeline import MINUTE

INTENT_LASTS_MS = MINUTE
_CAPPED = (MoveKind.WALLED_HEAL, MoveKind.WEDGE_HEAL)


def check(truth: Truth, session: Session) -> Respawn:
    """Called just before the kill. Gives the intent that it carries out."""
    dated = _intent(truth, session)
    _check_destination(truth, dated.intent)
    _check_work_kept(session, dated.intent)
    truth.kills[session.name].append(dated)
    _check_limits(truth, dated.intent)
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


def _check_work_kept(session: Session, intent: Respawn) -> None:
    assert session.main
    if session.prompt_is_held:
        raise Broken(Property.WORK_KEPT, f"{session.name} lost its prompt: {intent.why}")
    if session.todo and not intent.prompt:
        raise Broken(Property.WORK_KEPT, f"{session.name} lost its turn: {intent.why}")
    if intent.prompt and not session.todo:
        raise Broken(Property.WORK_KEPT, f"{session.name} was done, and told to go on")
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
    if name in truth.lost:
        truth.lost.remove(name)
        truth.asked_back.discard(name)
        truth.restores[name] += 1
        if prompt != bool(session.todo):
            what = "was done, and told to go on" if prompt else "lost its turn"
            raise Broken(Property.WORK_KEPT, f"{name} {what} in a restore")


def _check_limits(truth: Truth, intent: Respawn) -> None:
    name = intent.session
    heals = truth.heals_today(name, intent.kind)
    if intent.kind in _CAPPED and heals > truth.policy.max_heals_per_day:
        raise Broken(Property.LIMITS, f"{name} has had {heals} {intent.kind}s in a day")
    # The budget is charged at the intent, a moment before the kill.
    made = truth.restarts_this_hour(name, -INTENT_LASTS_MS, rescues=is_rescue(intent))
    if made > truth.policy.tuning.restarts_per_hour:
        raise Broken(Property.LIMITS, f"{name} has had {made} restarts in an hour")
