"""What needs a person. Each alert has a key, is told once, and ends when its condition does.

A session is reported when it is stopped, past its hard line, or spending money. The rules' plan
for it only supplies the cause. So a new reason to stay is reported without any change here.
"""

from collections.abc import Iterator

from ccswitch_core.actions import Action, Notify, Reason, Resolve
from ccswitch_core.assess import conditions
from ccswitch_core.assess.phrases import figures, when_one_frees
from ccswitch_core.assess.ranking import ranking
from ccswitch_core.assess.tiers import Tier, on_overage, tier
from ccswitch_core.rules import brakes, kill_proof, order
from ccswitch_core.rules.plan import Plan, Wait
from ccswitch_core.state import Proof, Session, State
from ccswitch_core.units import span

ALL_SPENT = "all-spent"

# Its key and its message.
Alert = tuple[str, str]


def tell(state: State) -> list[Action]:
    """Notify each alert that is new, and resolve each that has ended."""
    troubled = _troubled(state)
    found = _alerts(state, troubled)
    # Figures change under an alert all the time. Only a move that fails for a new cause is news.
    again = {
        f"{Reason.NOT_DISPATCHED}:{session.id}"
        for session, plan in troubled
        if _is_failing(state, session, plan) and session.failure_cause != session.told_cause
    }
    known = state.alerts.keys() - again.difference(state.dismissed)
    return [
        *(Notify(key=key, message=text) for key, text in found.items() if key not in known),
        *(Resolve(key=key) for key in sorted(state.alerts) if key not in found),
    ]


def await_findings(state: State, session: Session) -> Plan:
    """A finding is told once it has lasted a moment, which no event marks."""
    sure_ms = session.run.findings_ms + state.tuning.finding_sure_ms
    return Plan(review_ms=sure_ms if session.run.findings else None)


def current(state: State) -> dict[str, str]:
    """The alerts to show, by key: all but those that the operator has dismissed."""
    found = _alerts(state, _troubled(state))
    return {key: text for key, text in found.items() if key not in state.dismissed}


def ending(state: State, key: str) -> Notify | None:
    """What to tell the operator when this alert has ended, if anything."""
    if key != ALL_SPENT:
        return None
    best = next((rank for rank in ranking(state) if rank.tier is not Tier.CAPPED), None)
    if best is None:
        return None
    return Notify(
        key="room-again", message=f"there is room again on {figures(state, best.account)}"
    )


def _troubled(state: State) -> list[tuple[Session, Plan]]:
    return [
        (session, Plan() if session.move else order.plan(state, session))
        for session in state.sessions.values()
        if _is_in_trouble(state, session)
    ]


def _alerts(state: State, troubled: list[tuple[Session, Plan]]) -> dict[str, str]:
    found = dict([*_of_accounts(state), *_of_room(state, troubled), *_of_host(state)])
    for name, lost in state.lost.items():
        found[f"{Reason.RELAUNCH_FAILED}:{name}"] = lost.message
    for name, left in state.left_out.items():
        found[f"subagents-left-out:{name}"] = (
            f"{name}: the model was asked twice to continue these subagents after a move, and did "
            f"not: {', '.join(left.agents)}"
        )
    for session, plan in troubled:
        found.update(_of_wait(state, session, plan))
        found.update(_of_overage(state, session, plan))
    for session in state.sessions.values():
        found.update(_of_account_in_use(state, session))
        found = dict(_of_findings(state, session)) | found
    return found


def _keeps_failing(state: State, session: Session) -> bool:
    return session.failures >= state.tuning.failed_moves_alert


def _is_failing(state: State, session: Session, plan: Plan) -> bool:
    """Its moves keep failing, and nothing else explains why it is still there."""
    return plan.wait is Wait.BRIEF and _keeps_failing(state, session)


def _is_in_trouble(state: State, session: Session) -> bool:
    braked = _keeps_failing(state, session) or brakes.hourly_limit(state, session)
    hot = conditions.is_past_hard_line(state, session)
    return bool(braked) or hot or conditions.is_stopped(state, session)


def _enabled(state: State) -> list[str]:
    return [name for name, own in state.policy.accounts.items() if own.enabled]


def _of_accounts(state: State) -> Iterator[Alert]:
    accounts = {name: state.account(name) for name in _enabled(state)}
    for name, account in accounts.items():
        if account.refused_ms is not None:
            fix = f"get a new one with `claude setup-token`: ccswitch account add {name} --replace"
            yield f"token-refused:{name}", f"the token of {name} was refused; {fix}"
        if account.token_problem:
            yield f"token-unreadable:{name}", f"{name}: {account.token_problem}"
    if not state.policy.probe:
        return
    patience_ms = state.tuning.probes_failing_alert_ms
    failing = [
        name
        for name, each in accounts.items()
        if 0 < each.probe_failing_ms <= each.probe_answered_ms - patience_ms
    ]
    if any(account.probe_broken for account in accounts.values()):
        yield (
            "probe-broken",
            "the API rejects the probe itself, as it does once the probe's model is retired; "
            "name a current Haiku model with: ccswitch config set probe_model MODEL",
        )
    elif failing:
        yield (
            "probe-failing",
            f"no probe of {', '.join(failing)} has worked for {span(patience_ms)}: "
            f"{accounts[failing[0]].probe_problem}",
        )


def _of_host(state: State) -> Iterator[Alert]:
    for part, problem in state.problems.items():
        kept = "; the last good settings stay in force" if part == "config" else ""
        yield f"broken:{part}", problem + kept
    if brakes.failed_resumes(state):
        yield (
            "failed-resumes",
            "two resumes in a row failed, so voluntary moves are paused; "
            "look at those sessions, then run: ccswitch resume",
        )


def _of_room(state: State, troubled: list[tuple[Session, Plan]]) -> Iterator[Alert]:
    """One alert stands for all the sessions that wait for room."""
    told, names = ALL_SPENT in state.alerts, _enabled(state)
    waiting = [session for session, plan in troubled if plan.wait is Wait.FOR_ROOM]
    # The alert ends only once a stopped session has been sent to the room that seems to be there.
    leaving = [session for session, plan in troubled if told and plan.reason is None]
    stranded = any(
        conditions.is_stopped(state, session) and not conditions.is_resuming(session)
        for session in (*waiting, *leaving)
    )
    # A person who tries again at the wall has not found room either.
    retrying = any(tier(state, each.account, each.model) is Tier.CAPPED for each in waiting)
    best = min((tier(state, name) for name in names), default=Tier.NONE)
    if stranded or (told and retrying) or (best is Tier.CAPPED and (state.sessions or told)):
        yield ALL_SPENT, f"no account has room; {when_one_frees(state)[1]}"
    elif hot := [each for each in waiting if conditions.is_past_hard_line(state, each)]:
        accounts = " and ".join(dict.fromkeys(figures(state, each.account) for each in hot))
        yield (
            Reason.NOWHERE.value,
            f"sessions stay on {accounts}, past the hard line, since no account is better; "
            f"{when_one_frees(state)[1]}",
        )
    elif Reason.NOWHERE.value in state.alerts and best >= Tier.HARD:
        # It stays while no account has room, or each short session would raise it anew.
        when = when_one_frees(state)[1]
        yield Reason.NOWHERE.value, f"every account is past its hard line; {when}"


def _of_wait(state: State, session: Session, plan: Plan) -> Iterator[Alert]:
    """What keeps a session in trouble where it is."""
    for reason in _unrefuted(session, plan):
        if (key := f"{reason}:{session.id}") in state.alerts:
            yield key, state.alerts[key]
    if plan.reason is None:
        return
    # A session that is being held for its move spends nothing, however long its tool takes.
    overlong = conditions.is_overdue(state, session) and not plan.hold
    failing = _is_failing(state, session, plan)
    if failing:
        yield f"{Reason.NOT_DISPATCHED}:{session.id}", f"{session.label}: {session.failure}"
    if failing and plan.reason is Reason.BACKING_OFF:
        return
    if plan.wait is Wait.FOR_PERSON or (plan.wait is Wait.BRIEF and overlong):
        yield f"{plan.reason}:{session.id}", f"{session.label}: {plan.why}"


def _unrefuted(session: Session, plan: Plan) -> list[Reason]:
    """The causes whose alert stays, if it was raised, since nothing shows that they have ended."""
    if plan.reason is None:
        # Another try is under way. If it fails in the same way, that is no news.
        return [] if conditions.is_resuming(session) else [*Reason]
    # A busy session's pane gets its next look only at a tool boundary.
    return (
        [plan.reason, Reason.PANE]
        if session.run.pane in kill_proof.PANE_PROBLEMS
        else [plan.reason]
    )


def _of_findings(state: State, session: Session) -> Iterator[Alert]:
    """What would keep it at a wall is told while there is still time to put it right."""
    for doubt in kill_proof.lasting(state, session):
        yield f"{doubt.reason}:{session.id}", f"{session.label}: {doubt.why}"


def _of_overage(state: State, session: Session, plan: Plan) -> Iterator[Alert]:
    key = f"overage:{session.id}"
    billed = conditions.is_billed(state, session.account)
    if not billed or conditions.is_wholly_stopped(state, session):
        return
    # Told once, and not again at each turn.
    if key in state.alerts or conditions.may_be_spending(state, session):
        sure = on_overage(state, session.account)
        yield (
            key,
            f"{session.label} {'is' if sure else 'seems to be'} spending paid overage: "
            f"{plan.why or 'it is about to move'}",
        )


def _of_account_in_use(state: State, session: Session) -> Iterator[Alert]:
    """Signs that the session does not work on the account that it was given."""
    if conditions.is_astray(state, session):
        yield (
            f"wrong-account:{session.id}",
            f"{session.label} does not seem to be on {session.account}: its limits reset at other "
            "times. A /login, or a token in a settings file, outranks the one from ccswitch",
        )
    patience_ms = state.tuning.no_reply_alert_ms
    late = session.proof is Proof.DUE and state.now_ms - session.launch.at_ms >= patience_ms
    if late and not conditions.is_stopped(state, session):
        yield (
            f"no-reply:{session.id}",
            f"{session.label} has had no reply in the {span(patience_ms)} since it was moved to "
            f"{session.account}",
        )
