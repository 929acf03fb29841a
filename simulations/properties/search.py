"""Runs the state machine, and turns a failure into a scenario that can be saved."""

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity, settings
from hypothesis.stateful import run_state_machine_as_test

from ccswitch_core.decide import decide
from simulations.properties import scenario
from simulations.properties.machine import Failed, Fleet
from simulations.shell.driver import Decide

STEPS = 10


def search(seed: int, runs: int, decide: Decide = decide, *, shrink: bool = True) -> Failed | None:
    """The first failure in this many random runs, if there is one."""
    chosen = settings(
        max_examples=runs,
        stateful_step_count=STEPS,
        phases=(Phase.generate, Phase.shrink) if shrink else (Phase.generate,),
        derandomize=False,
        database=None,
        deadline=None,
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )

    @hypothesis.seed(seed)
    class Seeded(Fleet):
        def __init__(self) -> None:
            super().__init__(decide)

    try:
        run_state_machine_as_test(Seeded, settings=chosen)
    except Failed as failed:
        return failed
    return None


def report(failed: Failed, decide: Decide = decide) -> str:
    steps = scenario.pruned(failed.steps, failed.cause, decide)
    cause = failed.cause
    try:
        scenario.play(steps, decide)
    except Exception as error:  # noqa: BLE001 (it is expected, and its words fit the fewer steps)
        cause = error
    return scenario.as_text(f"This fails with {type(cause).__name__}, {cause}", steps)
