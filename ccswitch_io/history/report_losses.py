"""Sessions that went with tmux or the machine, and what became of them."""

from collections.abc import Iterator

from ccswitch_core.events import Forgotten
from ccswitch_io.history.steps import Step

FATES = ("lost", "restored", "failed", "resumed_by_hand", "forgotten")


def fates(step: Step) -> Iterator[str]:
    """A session is restored once its client has started, and not when its window is opened."""
    before, after = step.before.lost, step.after.lost
    if before is after:
        return
    for name, known in after.items():
        if name not in before:
            yield "lost"
        if known.problem and not (name in before and before[name].problem):
            yield "failed"
    given_up = {e.session: e for e in step.batch.events if isinstance(e, Forgotten)}
    since_ms = step.at_ms - step.seen.tuning.restorable_ms
    for name in (name for name in before if name not in after):
        if name in given_up:
            yield "resumed_by_hand" if given_up[name].resumed else "forgotten"
        elif name in step.before.sessions or name in step.seen.sessions:
            yield "restored"
        else:
            yield "resumed_by_hand" if before[name].at_ms > since_ms else "forgotten"
