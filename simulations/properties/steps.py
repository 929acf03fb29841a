"""The verbs of a scenario. Each function is one, and its parameters are the line's words."""

from collections.abc import Callable
from typing import Annotated, Any

from attrs import evolve as replace

from ccswitch_core.events import Paused, Pinned, Prioritised, RestoreRequested, TokenChecked
from ccswitch_core.facts import Pane, Priority
from ccswitch_core.policy import AccountPolicy, Pool
from simulations.properties.broken import Broken, Property
from simulations.properties.faults import CRASH_POINTS
from simulations.properties.trial import Trial
from simulations.shell.faults import ProbeFate
from simulations.shell.move import Fate
from simulations.world.accounts import Account
from simulations.world.script import AccountScript, Manner, Request, SessionScript, Turn
from simulations.world.session import Condition
from simulations.world.timeline import DAY, HOUR, MINUTE, SECOND

_UNITS = {"s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY}
Span = Annotated[int, lambda word: round(float(word[:-1]) * _UNITS[word[-1]])]
Share = Annotated[float, lambda word: float(word.removesuffix("%")) / 100]
Flag = Annotated[bool, {"yes": True, "no": False}.__getitem__]
AGENT_REQUESTS = 8
AGENT_TOKENS = 30_000
TASK_MS = 10 * MINUTE

Step = Callable[..., None]
VERBS: dict[str, Step] = {}


def verb(step: Step) -> Step:
    VERBS[step.__name__.strip("_").replace("_", "-")] = step
    return step


# The fleet.


@verb
def lines(trial: Trial, polite: Share, hard: Share, refuse: Share) -> None:
    _set(trial, switch_at_bp=_bp(polite), switch_hard_at_bp=_bp(hard), refuse_at_bp=_bp(refuse))


@verb
def policy(
    trial: Trial,
    *,
    reserve: Share = 0.08,
    grace: Span = 30 * SECOND,
    heals: int = 3,
    park: Flag = True,
    probe: Flag = True,
    probe_every: Span = MINUTE,
    auto_continue: Flag = False,
    restore: str = "ask",
) -> None:
    _set(trial, reserve_bp=_bp(reserve), hard_grace_ms=grace, max_heals_per_day=heals)
    _set(trial, park=park, probe=probe, probe_every_ms=probe_every, restore=restore)
    trial.shell.auto_continue = auto_continue


@verb
def account(
    trial: Trial,
    name: str,
    used: Share = 0,
    *,
    resets: Span = 4 * HOUR,
    week: Share = 0,
    week_resets: Span = 4 * DAY,
    size: float = 1,
    five_hour: Flag = True,
    overage: Flag = False,
) -> None:
    """With `overage` the API bills requests past a limit, which the operator has not allowed."""
    script = AccountScript(
        name=name,
        size=size,
        has_five_hour=five_hour,
        five_hour=used,
        five_hour_resets_ms=resets,
        week=week,
        week_resets_ms=week_resets,
    )
    trial.world.accounts[name] = Account(script)
    trial.world.accounts[name].allows_overage = overage
    own = AccountPolicy(size_pct=round(100 * size))
    _set(trial, accounts={**trial.truth.policy.accounts, name: own})


@verb
def pool(trial: Trial, name: str, accounts: str, folder: str, *, exclusive: Flag = False) -> None:
    """`accounts` are joined by commas."""
    own = Pool(accounts=tuple(accounts.split(",")), folders=(folder,), exclusive=exclusive)
    _set(trial, pools={**trial.truth.policy.pools, name: own})


@verb
def open_(
    trial: Trial,
    *names: str,
    on: str = "",
    turns: int = 10,
    requests: int = 20,
    points: float = 0.1,
    stream: Span = 5 * SECOND,
    tool: Span = 5 * SECOND,
    think: Span = 30 * SECOND,
    context: int = 50_000,
    agents: int = 0,
    task: str = "none",
    manner: Manner = Manner.TERMINAL,
    waits: Flag = False,
    unmovable: Flag = False,
    folder: str = "/project",
    pool: str = "",
    priority: str = "normal",
) -> None:
    """With `agents`, each turn starts by fanning out. With a `task`, it leaves one running."""
    request = Request(points, stream, tool, context)
    share = (request._replace(context_tokens=AGENT_TOKENS),) * AGENT_REQUESTS
    fan_out = (request._replace(tool_ms=0, agents=(share,) * agents),) if agents else ()
    turn = Turn(think, fan_out + (request,) * requests, "" if task == "none" else task, TASK_MS)
    work = (turn._replace(think_ms=0),) if manner is Manner.JOB else (turn,) * turns
    trial.truth.unmovable.update(names if unmovable else ())
    trial.truth.low.update(names if priority == "low" else ())
    for name in names:
        script = SessionScript(name=name, turns=work, opens_ms=0, closes_ms=0, account=on or None)
        script = replace(script, manner=manner, waits=waits)
        trial.open(replace(script, folder=folder, pool=pool or None, priority=priority))


@verb
def close(trial: Trial, session: str) -> None:
    if session in trial.world.sessions:
        trial.world.sessions[session].close()


@verb
def wait(trial: Trial, span: Span) -> None:
    trial.time.run_until(trial.time.now + span)


@verb
def spend(trial: Trial, account: str, share: Share) -> None:
    """Another machine takes this much of a 5-hour window at once."""
    trial.world.spend_outside(account, share * trial.world.accounts[account].window_points)


@verb
def disable(trial: Trial, account: str) -> None:
    trial.enable(account, enabled=False)


@verb
def enable(trial: Trial, account: str) -> None:
    trial.enable(account, enabled=True)


@verb
def prioritise(trial: Trial, session: str, level: Priority) -> None:
    if session in trial.shell.survey().state.sessions:
        (trial.truth.low.add if level is Priority.LOW else trial.truth.low.discard)(session)
        trial.shell.step([Prioritised(session=session, priority=level)])


@verb
def kill_tmux(trial: Trial) -> None:
    """Headless and unmovable sessions run outside it."""
    for session in trial.world.sessions.values():
        if session.main and not (session.headless or session.name in trial.truth.unmovable):
            trial.lose(session)


@verb
def restore(trial: Trial) -> None:
    """`ccswitch restore --all`."""
    trial.truth.asked_back |= trial.truth.lost
    trial.shell.step([RestoreRequested(session=name) for name in sorted(trial.truth.lost)])


# What keeps a session where it is.


@verb
def pin(trial: Trial, session: str) -> None:
    """One that still waits at the gate has no name to pin it by."""
    if trial.world.sessions[session].account and session not in trial.truth.lost:
        trial.truth.pinned.add(session)
        trial.shell.step([Pinned(session=session, pinned=True)])


@verb
def unpin(trial: Trial, session: str) -> None:
    if session not in trial.truth.lost:
        trial.truth.pinned.discard(session)
        trial.shell.step([Pinned(session=session, pinned=False)])


@verb
def pause(trial: Trial) -> None:
    _set_paused(trial, paused=True)


@verb
def resume(trial: Trial) -> None:
    _set_paused(trial, paused=False)


def _set_paused(trial: Trial, *, paused: bool) -> None:
    trial.truth.paused = paused
    trial.truth.forgive_failed_resumes(trial.truth.felt_ms)
    trial.shell.step([Paused(paused=paused)])


@verb
def give(trial: Trial, session: str, condition: Condition) -> None:
    """Only a session that has a client and a terminal can be given a condition."""
    own = trial.world.sessions[session]
    if own.main and not own.headless:
        own.conditions.add(condition)


@verb
def mend(trial: Trial, session: str) -> None:
    """Ends each of its conditions."""
    if session in trial.world.sessions:
        trial.world.sessions[session].conditions.clear()


@verb
def jam(trial: Trial, session: str) -> None:
    trial.truth.jammed.setdefault(session, 0)


@verb
def unjam(trial: Trial, session: str) -> None:
    trial.truth.jammed.pop(session, None)


# Faults.


@verb
def lose_hooks(trial: Trial, count: int) -> None:
    trial.faults.hooks += [0] * count


@verb
def double_hooks(trial: Trial, count: int) -> None:
    trial.faults.hooks += [2] * count


@verb
def silence(trial: Trial, session: str) -> None:
    trial.truth.silenced.add(session)


@verb
def fail_probes(trial: Trial, count: int, how: str) -> None:
    trial.faults.probes += [ProbeFate[how.upper().replace("-", "_")]] * count


@verb
def fail_respawns(trial: Trial, count: int, how: str) -> None:
    trial.faults.respawns += [Fate(how.replace("-", " "))] * count


@verb
def crash_steps(trial: Trial, count: int, before: str) -> None:
    trial.faults.crash_points += [CRASH_POINTS[before]] * count


@verb
def lose_ticks(trial: Trial, count: int) -> None:
    trial.faults.lost_ticks += [True] * count


@verb
def spoil_looks(trial: Trial, count: int, pane: Pane) -> None:
    trial.faults.panes += [pane] * count


@verb
def outage(trial: Trial, span: Span) -> None:
    trial.world.outage_until_ms = max(trial.world.outage_until_ms, trial.time.now + span)


@verb
def revoke(trial: Trial, account: str) -> None:
    trial.world.accounts[account].revoked = True
    trial.truth.upset_ms = trial.time.now


@verb
def renew(trial: Trial, account: str) -> None:
    """The operator stores a new token."""
    trial.world.accounts[account].revoked = False
    trial.truth.refused.discard(account)
    trial.truth.upset_ms = trial.time.now
    trial.shell.step([TokenChecked(account=account)])


@verb
def sleep(trial: Trial, span: Span) -> None:
    if trial.time.now < trial.world.outage_until_ms:
        # The clients' retries sleep too, and the fault is not over until they end.
        trial.world.outage_until_ms += span
    trial.time.sleep(span)
    wait(trial, span)
    trial.faults.strike()


@verb
def clock(trial: Trial, by: Span) -> None:
    trial.time.skew_ms += by
    trial.truth.clock_jumps(by)
    trial.faults.strike()


@verb
def calm(trial: Trial) -> None:
    """Faults end, the clock is put right, and the operator does what any true alert asks for."""
    trial.faults.disarm()
    wait(trial, max(trial.world.outage_until_ms - trial.time.now, 0))
    if trial.time.skew_ms:
        clock(trial, -trial.time.skew_ms)
    if "failed-resumes" in trial.truth.told and trial.truth.resumes_keep_failing:
        resume(trial)
    if any(f"restore-failed:{name}" in trial.truth.told for name in trial.truth.hindered):
        restore(trial)


# What a scenario asks for beyond the properties.


@verb
def expect_walls(trial: Trial, count: int) -> None:
    walls = trial.world.books.walls
    _expect(len(walls) == count, f"the walls are {walls}")


@verb
def expect_peak_under(trial: Trial, limit: Share) -> None:
    _expect(trial.world.books.peak < limit, f"the peak is {trial.world.books.peak:.1%}")


@verb
def expect_restarts(trial: Trial, session: str, *kinds: str) -> None:
    made = tuple(kill.intent.kind.value for kill in trial.truth.kills[session])
    _expect(made == kinds, f"the restarts of {session} are {made}")


@verb
def expect_working(trial: Trial, *names: str) -> None:
    for name in names:
        session = trial.world.sessions[name]
        _expect(session.busy and session.stopped_ms is None, f"{name} is not working")


def _expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Broken(Property.EXPECTED, otherwise)


def _set(trial: Trial, **changes: Any) -> None:
    trial.configure(replace(trial.truth.policy, **changes))


def _bp(share: float) -> int:
    return round(share * 10_000)
