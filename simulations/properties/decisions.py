"""Decisions as the lines of a scenario file. They hold no wording, so only policy changes them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ccswitch_core import actions as do
from ccswitch_io.history.lines import session_of
from ccswitch_io.store import codec
from simulations.shell.driver import Batch
from simulations.world.timeline import SECOND, START_MS

_FIELDS = ("key", "account", "to", "reason", "moment", "prompt", "parking", "early")


def shown(batches: Sequence[Batch]) -> Iterator[str]:
    """Each is dated in seconds by the machine's clock. Probes are counted, and looks left out."""
    probes: Counter[str] = Counter()
    for batch in batches:
        for action in batch.actions:
            if isinstance(action, do.Probe):
                probes[action.account] += 1
            elif not isinstance(action, do.WakeAt | do.Inspect):
                yield f"{(batch.now_ms - START_MS) / SECOND:.1f} {_line(action)}"
    if probes:
        yield "probes " + " ".join(f"{name}={count}" for name, count in sorted(probes.items()))


def _line(action: do.Action) -> str:
    fields = codec.encode(action)
    words = [fields["event"], None if "key" in fields else session_of(action)]
    for key in filter(fields.get, _FIELDS):
        words.append(key if fields[key] is True else f"{key}={fields[key]}")
    return " ".join(filter(None, words))
