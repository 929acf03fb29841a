"""A scenario as text: prose, a line of dashes, then each step with the decisions that it led to."""

import inspect
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from ccswitch_core.decide import decide
from simulations.properties import decisions
from simulations.properties.broken import Broken
from simulations.properties.steps import VERBS
from simulations.properties.trial import Trial
from simulations.shell.driver import Decide

SAVED = Path(__file__).parent / "scenarios"
RULE = "----"
# Opens a line that shows a decision. Such lines are written by `with_decisions`, and not played.
DECIDED = "  > "


def steps_of(text: str) -> list[str]:
    return [step for line in _parts(text)[1] if (step := _step_in(line))]


def _parts(text: str) -> tuple[str, list[str]]:
    """The opening, and the lines below it but for those that show decisions."""
    prose, rule, rest = text.partition(f"\n{RULE}\n")
    if not (prose.strip() and rule):
        raise ValueError(f"a scenario opens with prose, and then a line that reads {RULE}")
    return prose + rule, [line for line in rest.splitlines() if not line.startswith(DECIDED)]


def _step_in(line: str) -> str:
    return line.partition("#")[0].strip()


def with_decisions(text: str, decide: Decide = decide) -> str:
    """The scenario as it should be saved: played afresh, with what each step led to below it."""
    opening, written = _parts(text)
    trial, lines = Trial(decide), []
    for line in written:
        lines.append(line)
        if step := _step_in(line):
            logged = len(trial.batches)
            parse(step)(trial)
            lines += [DECIDED + each for each in decisions.shown(trial.batches[logged:])]
    return opening + "".join(f"{line}\n" for line in lines)


def as_text(prose: str, steps: Sequence[str]) -> str:
    return "\n".join((textwrap.fill(prose, 100), "", RULE, *steps, ""))


def parse(line: str) -> Callable[[Trial], None]:
    name, *words = line.split()
    named = dict(word.replace("-", "_").split("=", 1) for word in words if "=" in word)
    try:
        signature = inspect.signature(VERBS[name])
        bound = signature.bind(None, *(word for word in words if "=" not in word), **named)
        for key, word in list(bound.arguments.items())[1:]:
            if isinstance(word, str):
                bound.arguments[key] = _reader(signature.parameters[key].annotation)(word)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"cannot read the step {line!r}: {error}") from None
    return lambda trial: VERBS[name](trial, *bound.args[1:], **bound.kwargs)


def _reader(annotation: Any) -> Any:
    return get_args(annotation)[1] if get_origin(annotation) is Annotated else annotation


def play(steps: Sequence[str], decide: Decide = decide) -> Trial:
    """Raises `Broken` at the first property that does not hold."""
    trial = Trial(decide)
    for step in [parse(line) for line in steps]:
        step(trial)
    return trial


def pruned(steps: Sequence[str], error: Exception, decide: Decide = decide) -> list[str]:
    """Without each line, and then each option, that the failure does not need."""
    fails = partial(_fails_alike, error, decide)
    kept = list(steps)
    for n in reversed(range(len(kept))):
        if fails(fewer := kept[:n] + kept[n + 1 :]):
            kept = fewer
    for n, line in enumerate(kept):
        for option in (word for word in line.split() if "=" in word):
            shorter = " ".join(word for word in kept[n].split() if word != option)
            if fails([*kept[:n], shorter, *kept[n + 1 :]]):
                kept[n] = shorter
    return kept


def _fails_alike(first: Exception, decide: Decide, steps: Sequence[str]) -> bool:
    try:
        play(steps, decide)
    except Broken as error:
        return isinstance(first, Broken) and error.which is first.which
    except Exception as error:  # noqa: BLE001 (a crash in the core is a failure to prune too)
        return repr(error) == repr(first)
    return False
