"""The Hypothesis state machine. Each rule writes a line of a scenario, and plays it."""

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from simulations.properties.draws import (
    ACCOUNTS,
    CONDITION,
    LINES,
    MOST_SESSIONS,
    PAUSE,
    PICK,
    POLICY,
    POOLS,
    SHARE,
    SHELL_FAULT,
    START,
    WHO,
    WORK,
    WORLD_FAULT,
    Start,
    words,
)
from simulations.properties.scenario import parse
from simulations.properties.trial import Trial
from simulations.shell.driver import Decide


class Failed(Exception):
    """Carries the steps that led to its cause."""

    def __init__(self, steps: list[str], cause: Exception) -> None:
        super().__init__(str(cause))
        self.steps, self.cause = steps, cause


class Fleet(RuleBasedStateMachine):
    def __init__(self, decide: Decide) -> None:
        super().__init__()
        self.trial = Trial(decide)
        self.steps: list[str] = []
        self._opened = 0
        self._failed = self._faulty = False

    @initialize(lines=LINES, policy=POLICY, start=START, pools=POOLS, who=WHO)
    def fleet(self, lines: str, policy: str, start: Start, pools: list[str], who: str) -> None:
        self.play(f"lines {lines}", policy, *pools)
        accounts = zip(ACCOUNTS, (start.first, *start.others), strict=False)
        self.play(*(f"account {name} {own}" for name, own in accounts))
        self.open(start.sessions, start.work, start.on, who, "")
        self.play(start.pause)

    @precondition(lambda self: len(self.trial.world.sessions) < MOST_SESSIONS)
    @rule(
        count=st.integers(1, 3),
        work=WORK,
        on=st.none() | PICK,
        who=WHO,
        pool=words("- - work side"),
    )
    def open(self, count: int, work: str, on: int | None, who: str, pool: str) -> None:
        work += f" {who}" + f" pool={pool}" * (pool in self.trial.truth.policy.pools)
        names = " ".join(f"s{self._opened + n + 1}" for n in range(count))
        self._opened += count
        self.play(f"open {names} {work}" + ("" if on is None else f" on={self._account(on)}"))

    @rule(pause=PAUSE)
    def wait(self, pause: str) -> None:
        self.play(pause)

    @rule(which=PICK, share=SHARE, pause=PAUSE)
    def burst(self, which: int, share: str, pause: str) -> None:
        """It falls where the sessions are, since one on an empty account tests little."""
        busy = [s.account.name for s in self.trial.world.sessions.values() if s.account]
        name = busy[which % len(busy)] if busy else self._account(which)
        self.play(f"spend {name} {share}", pause)

    @rule(fault=SHELL_FAULT, which=PICK, share=SHARE, pause=PAUSE)
    def burst_under_fault(self, fault: str, which: int, share: str, pause: str) -> None:
        """Most of the shell's faults are met only by a move."""
        self._faulty = True
        self.play(fault)
        self.burst(which, share, pause)

    @rule(fault=WORLD_FAULT, pause=PAUSE)
    def world_fault(self, fault: str, pause: str) -> None:
        self._faulty = True
        self.play(fault, pause)

    @rule(verb=words("spend revoke renew disable enable"), which=PICK, pause=PAUSE)
    def account_changes(self, verb: str, which: int, pause: str) -> None:
        self.play(f"{verb} {self._account(which)}" + " 100%" * (verb == "spend"), pause)

    @precondition(lambda self: self.trial.world.sessions)
    @rule(verb=words("silence close unpin unjam mend"), which=PICK)
    def session_changes(self, verb: str, which: int) -> None:
        names = list(self.trial.world.sessions)
        self.play(f"{verb} {names[which % len(names)]}")

    @precondition(lambda self: self.trial.world.sessions)
    @rule(verb=words("pin jam pause"), which=PICK, share=SHARE, lift=st.booleans())
    def burst_against_an_obstacle(self, verb: str, which: int, share: str, lift: bool) -> None:
        names = list(self.trial.world.sessions)
        name = names[which % len(names)]
        self.play("pause" if verb == "pause" else f"{verb} {name}")
        self.burst(which, share, "wait 4m")
        if lift:
            self.play("resume" if verb == "pause" else f"un{verb} {name}")

    @precondition(lambda self: self.trial.world.sessions)
    @rule(condition=CONDITION, which=PICK, share=words("10% 30% 100%"), mend=st.booleans())
    def burst_against_a_finding(self, condition: str, which: int, share: str, mend: bool) -> None:
        names = list(self.trial.world.sessions)
        name = names[which % len(names)]
        self.play(f"give {name} {condition}")
        self.burst(which, share, "wait 3m")
        self.play(*[f"mend {name}"] * mend)

    @precondition(lambda self: self.trial.world.sessions)
    @rule(which=PICK, level=words("low high normal"), share=SHARE, pause=PAUSE)
    def priority_changes(self, which: int, level: str, share: str, pause: str) -> None:
        names = list(self.trial.world.sessions)
        self.play(f"prioritise {names[which % len(names)]} {level}")
        self.burst(which, share, pause)

    @rule(asks=st.integers(0, 2), pause=PAUSE, between=PAUSE)
    def tmux_dies(self, asks: int, pause: str, between: str) -> None:
        self.play("kill-tmux", pause, *["restore", between] * asks)

    @precondition(lambda self: self._faulty)
    @rule()
    def calm(self) -> None:
        self._faulty = False
        self.play("calm", "wait 3m")

    def teardown(self) -> None:
        """Every run ends with no faults and with room, so that recovery is always demanded."""
        if self.steps and not self._failed:
            spares = ("spare", "spare2", "spare3") if self.trial.truth.policy.pools else ("spare",)
            self.play("calm", "wait 3m", *["restore"] * bool(self.trial.truth.lost))
            self.play(*(f"account {name} size=20" for name in spares), "wait 8m")

    def play(self, *steps: str) -> None:
        for step in steps:
            self.steps.append(step)
            try:
                parse(step)(self.trial)
            except Exception as error:
                self._failed = True
                raise Failed(self.steps, error) from error

    def _account(self, which: int) -> str:
        names = list(self.trial.world.accounts)
        return names[which % len(names)]
