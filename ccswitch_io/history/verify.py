"""Checks that today's rules give the recorded decisions, wherever today's rules made them."""

from collections.abc import Iterable
from itertools import zip_longest

from attrs import define, fields

from ccswitch_core.actions import Action, Reason
from ccswitch_core.decide import RULES_VERSION
from ccswitch_core.units import WORDING
from ccswitch_io.history.replay import Changes, Difference
from ccswitch_io.history.steps import Step


@define
class Span:
    """Steps in a row that one version of the rules decided."""

    rules: int
    first_seq: int
    last_seq: int = 0
    steps: int = 0
    # Under older rules: the steps that today's would decide otherwise, and the first of them.
    otherwise: int = 0
    first_otherwise: Difference | None = None


class Verification:
    """It ends at the first step that fails, with a `difference`, something `newer`, or both."""

    def __init__(self, steps: Iterable[Step], changes: Changes) -> None:
        self.spans: list[Span] = []
        self.verified = 0
        self.difference: Difference | None = None
        self.newer: str | None = None
        for step in steps:
            self._take(step, changes)
            if not self.passed:
                break

    @property
    def passed(self) -> bool:
        return not (self.difference or self.newer)

    def _take(self, step: Step, changes: Changes) -> None:
        span, difference = self._span_of(step), first_difference(step, changes)
        if unknown := _unknown_in(step):
            self.difference, self.newer = difference, unknown
        elif difference is None:
            self.verified += 1
        # A difference that only `--set` brings about has nothing to do with the rules' version.
        elif span.rules == RULES_VERSION or (changes and not first_difference(step, Changes([]))):
            self.difference = difference
        elif span.rules > RULES_VERSION:
            self.difference, self.newer = difference, f"version {span.rules} of the rules"
        else:
            span.otherwise += 1
            span.first_otherwise = span.first_otherwise or difference

    def _span_of(self, step: Step) -> Span:
        rules = step.batch.rules
        if not self.spans or self.spans[-1].rules != rules:
            self.spans.append(Span(rules, step.batch.first_seq))
        span = self.spans[-1]
        span.last_seq, span.steps = step.batch.end.seq, span.steps + 1
        return span


def without_wording(action: Action) -> dict[str, object]:
    """The decision itself. Of a sentence, it keeps only whether there is one."""
    return {
        field.name: getattr(action, field.name) is not None
        if field.metadata == WORDING
        else getattr(action, field.name)
        for field in fields(type(action))
    }


def first_difference(step: Step, changes: Changes) -> Difference | None:
    batch = step.batch
    pairs = zip_longest(batch.actions, changes.decide(step)[1])
    for seq, (recorded, replayed) in enumerate(pairs, batch.first_seq + len(batch.events)):
        same_kind = type(recorded) is type(replayed)
        if not same_kind or without_wording(recorded) != without_wording(replayed):
            return Difference(min(seq, batch.end.seq), step.at_ms, recorded, replayed)
    return None


def _unknown_in(step: Step) -> str | None:
    found = [event.what for event in step.batch.unread]
    reasons = (getattr(action, "reason", Reason.FINE) for action in step.batch.actions)
    found += [f"unknown reason {str(each)!r}" for each in reasons if each not in list(Reason)]
    return found[0] if found else None
