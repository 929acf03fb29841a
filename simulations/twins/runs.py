"""A run, drawn from a seed. Each step is one line of text, so that a run can be typed back in."""

import random
from collections.abc import Sequence

from simulations.twins import catalogue

SETUP, ANSWER, DURING = "with ", " then ", " during "
Run = tuple[str, ...]


def draw(seed: int, commands: Sequence[str]) -> Run:
    """`commands` are those in the client's help. Seeds in a row go through all of them in turn."""
    chance = random.Random(seed)
    keys = [*catalogue.KEYS]
    acts = [commands[seed % len(commands)], keys[seed % len(keys)]]
    pools = [[*catalogue.WORK], catalogue.COMMANDS, keys, commands]
    acts += [chance.choice(pool) for pool in chance.choices(pools, (5, 5, 1, 1), k=4)]
    chance.shuffle(acts)
    steps = [_answered(chance, act) for act in acts]
    # From the back, so that the places stay where they were drawn. One always comes last.
    for place in sorted({chance.randrange(1, len(steps)), len(steps)}, reverse=True):
        steps[place:place] = _pressure(chance)
    setups = chance.sample([*catalogue.SETUPS], chance.randrange(4))
    if "no history" in setups:
        # Such a session can never be resumed, so a wall stops it. It must still come to no harm.
        steps = [step.replace("wall ", "hot ", 1) for step in steps]
    first = chance.choices([["prompt"], ["skill with a guard"], []], (6, 2, 2))[0]
    return (*(SETUP + name for name in setups), *first, *steps)


def _answered(chance: random.Random, act: str) -> str:
    answer = chance.choice(catalogue.ANSWERS)
    return act + ANSWER + answer if answer else act


def _pressure(chance: random.Random) -> list[str]:
    kind = chance.choices([*catalogue.PRESSURES], (4, 1, 2, 3))[0]
    if kind == "warm":
        # A prompt gives a session that was left alone its next chance.
        return chance.choice([["warm"], ["warm", "prompt"], ["warm", "prompt"]])
    if kind == "now":
        return [kind]
    turn = chance.choices([*catalogue.TURNS], (3, 1, 1))[0]
    meanwhile = chance.choice(["nothing"] * 5 + [*catalogue.MEANWHILE])
    return [f"{kind} {turn}{DURING}{meanwhile}".removesuffix(f"{DURING}nothing")]


def inputs(act: str) -> list[catalogue.Input]:
    known = catalogue.WORK | catalogue.KEYS
    if act not in known and not act.startswith("/"):
        raise ValueError(f"there is no step called {act!r}")
    return known.get(act, [catalogue.Send(act)])
