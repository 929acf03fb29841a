"""Gets a new session its account and token. A launch fails open: only the core may refuse it."""

import contextlib
import time

from attrs import evolve as replace

from ccswitch_core.actions import Action, Place, Probe, Reason, Refuse
from ccswitch_core.events import (
    Clock,
    Event,
    Gone,
    Launched,
    PlaceRequested,
    PolicySet,
    TokenChecked,
)
from ccswitch_core.evolve import fold
from ccswitch_core.facts import Launch, Priority
from ccswitch_core.rules import placement
from ccswitch_io.base import files
from ccswitch_io.base.clock import now_ms
from ccswitch_io.config.config_file import Config
from ccswitch_io.errors import Exit, Problem, describe, say
from ccswitch_io.loop import effects
from ccswitch_io.loop.step import best_known, peek, step
from ccswitch_io.store import spool, waiting
from ccswitch_io.store.home import Home

LOCK_S = 5
# How long a launch waits for readings, its own or another gate's, before it takes what is known.
READINGS_S = 9
READINGS_POLL_S = 0.1
ROOM_POLL_S = 1
ROOM_LOOK_S = 30


def admit(home: Home, config: Config, launch: Launch, account: str | None) -> tuple[Place, str]:
    unreadable: list[Event] = []
    told = None
    while True:
        request = PlaceRequested(launch=replace(launch, at_ms=now_ms()), account=account)
        verdict = _ask(home, config, request, unreadable)
        if isinstance(verdict, Refuse):
            if verdict.reason is not Reason.NO_ACCOUNT:
                raise Problem(verdict.why)
            if not launch.waits:
                raise Problem(verdict.why, Exit.NO_ROOM)
            if told != (told := [verdict.until_ms]):
                say(f"{verdict.why}; waiting")
            unreadable = []
            with waiting.listed(home, launch, verdict):
                _wait_for_room(home, request, verdict.until_ms)
            continue
        name = verdict.account
        try:
            token = config.token(home, name)
        except Problem as problem:
            if account is not None:
                raise Problem(f"{name}: {problem}") from None
            say(f"{name}: {problem}")
            withdrawn = Gone(session=launch.session, launch=launch.number)
            unreadable += [withdrawn, TokenChecked(account=name, problem=str(problem))]
            continue
        # A headless session on a full account is moved in time, so nothing is wrong yet.
        is_routine = launch.headless and not account and launch.priority is not Priority.LOW
        if verdict.warning and not is_routine:
            say(verdict.warning)
        return verdict, token


def _ask(home: Home, config: Config, request: PlaceRequested, news: list[Event]) -> Place | Refuse:
    try:
        return through_the_log(home, request, news)
    except (Problem, OSError) as error:
        say(f"{describe(error)}; starting on the best account that is known")
    clock: list[Event] = [Clock(now_ms=now_ms()), PolicySet(policy=config.policy)]
    state = fold(best_known(home), [*clock, *news])
    verdict = _verdict(placement.place(state, replace(request, final=True)))
    assert verdict, "a final request is always answered"
    if isinstance(verdict, Place):
        with contextlib.suppress(OSError):
            spool.put(home, Launched(launch=verdict.launch, account=verdict.account))
    return verdict


def through_the_log(home: Home, request: PlaceRequested, news: list[Event]) -> Place | Refuse:
    deadline = time.monotonic() + READINGS_S
    while True:
        request = replace(request, final=time.monotonic() > deadline)
        outcome = step(home, [*news, request], lock_s=LOCK_S, mend=False)
        if verdict := _verdict(outcome.actions):
            effects.hand_over(home, outcome.actions)
            return verdict
        probes: list[Action] = [a for a in outcome.actions if isinstance(a, Probe)]
        effects.hand_over(home, [a for a in outcome.actions if a not in probes])
        news = effects.carry_out(home, outcome._replace(actions=probes))
        # Another gate's probes are on their way. Watching for them adds nothing to the log.
        while not news and time.monotonic() <= deadline and not _would_say(home, request):
            time.sleep(READINGS_POLL_S)


def _would_say(home: Home, request: PlaceRequested) -> list[Action]:
    return placement.place(peek(home, only=request.launch.session).state, request)


def _wait_for_room(home: Home, request: PlaceRequested, until_ms: int | None) -> None:
    """Returns once the launch could be placed. Many may wait, so each looks only after news."""
    with contextlib.suppress(Problem, OSError):
        known = None
        while True:
            looked_s = time.monotonic()
            time.sleep(ROOM_POLL_S)
            while known == _changes(home) and time.monotonic() - looked_s < ROOM_LOOK_S:
                if until_ms and until_ms <= now_ms():
                    break
                time.sleep(ROOM_POLL_S)
            known = _changes(home)
            if not isinstance(_verdict(_would_say(home, request)), Refuse):
                return


def _changes(home: Home) -> list[int | None]:
    return [files.changed_ms(path) for path in (home.log, home.config)]


def _verdict(actions: list[Action]) -> Place | Refuse | None:
    return next((action for action in actions if isinstance(action, Place | Refuse)), None)
