"""The conditions that need a person. Each has a key, and is told once while it lasts."""

from collections.abc import Iterator

from ccswitch_core import meter
from ccswitch_core.actions import Reason
from ccswitch_core.activity import is_parked, stoppage
from ccswitch_core.placement import when_one_frees
from ccswitch_core.rules import FAILED_RESUMES_LIMIT
from ccswitch_core.state import Proof, Session, State
from ccswitch_core.tiers import Tier, tier
from ccswitch_core.units import MINUTE, span

# Longer than the client's own retries, which take about three minutes.
PROOF_MS = 5 * MINUTE

_ALWAYS = {
    Reason.HEAL_CAP,
    Reason.HOURLY_LIMIT,
    Reason.NEEDS_YOU,
    Reason.INCURABLE,
    Reason.UNKNOWN_ERROR,
}
_WHEN_STOPPED = {Reason.UNMOVABLE, Reason.PANE, Reason.PAUSED, Reason.PINNED, Reason.TYPED_INPUT}


def current(state: State) -> dict[str, str]:
    found = dict(_of_accounts(state))
    for part, problem in state.problems.items():
        kept = "; the last good settings stay in force" if part == "config" else ""
        found[f"broken:{part}"] = problem + kept
    if state.failed_resumes >= FAILED_RESUMES_LIMIT:
        found["failed-resumes"] = (
            "two resumes in a row failed, so voluntary moves are paused; "
            "look at those panes, then run: ccswitch resume"
        )
    for name, lost in state.lost.items():
        found[f"{Reason.RELAUNCH_FAILED}:{name}"] = lost.message
    for session in state.sessions.values():
        found.update(_of_session(state, session))
    return found


def _of_accounts(state: State) -> Iterator[tuple[str, str]]:
    enabled = [name for name, own in state.policy.accounts.items() if own.enabled]
    for name in enabled:
        account = state.account(name)
        if account.refused_ms is not None:
            fix = f"get a new one with `claude setup-token`: ccswitch account add {name} --replace"
            yield f"token-refused:{name}", f"the token of {name} was refused; {fix}"
        if account.token_problem:
            yield f"token-unreadable:{name}", f"{name}: {account.token_problem}"
    if state.policy.probe and any(state.account(name).probe_broken for name in enabled):
        yield "probe-broken", "the API rejects the probe itself; check `probe_model`"
    stranded = any(_is_stranded(state, session) for session in state.sessions.values())
    spent = bool(enabled) and all(tier(state, name) is Tier.REFUSED for name in enabled)
    if stranded or (spent and state.sessions):
        yield "all-spent", f"no account has room; {when_one_frees(state)[1]}"


def _is_stranded(state: State, session: Session) -> bool:
    if session.reason is Reason.NOWHERE:
        return stoppage(state, session) is not None
    return session.reason is Reason.PARKED


def _of_session(state: State, session: Session) -> Iterator[tuple[str, str]]:
    reason = session.reason
    stopped = stoppage(state, session) is not None or is_parked(session.run)
    if reason in _ALWAYS or (reason in _WHEN_STOPPED and stopped):
        yield f"{reason}:{session.id}", f"{session.label}: {session.why}"
    if is_astray(state, session):
        yield (
            f"wrong-account:{session.id}",
            f"{session.label} does not seem to be on {session.account}: its limits reset at other "
            "times. A /login, or a token in a settings file, outranks the one from ccswitch",
        )
    waited_ms = state.now_ms - session.launch.at_ms
    if session.proof is Proof.DUE and waited_ms >= PROOF_MS and reason is Reason.FINE:
        yield (
            f"no-reply:{session.id}",
            f"{session.label} has had no reply in the {span(PROOF_MS)} since it was moved to "
            f"{session.account}",
        )


def is_astray(state: State, session: Session) -> bool:
    """Its resets are not its account's, and a probe made since its launch still says so."""
    run, account = session.run, state.account(session.account)
    if account.probed is None or account.probed.at_ms < run.since_ms:
        return False
    if run.misfit:
        # The account's window may only have begun anew, which the next probe will show.
        return account.probe_answered_ms > run.misfit_ms and not account.probe_problem
    wall = run.turn.error
    return wall is not None and not meter.fits(account, meter.as_reading(wall))
