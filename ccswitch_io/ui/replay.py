"""What `replay` and `log` print."""

import contextlib
import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator

from attrs import asdict

from ccswitch_core.actions import Action
from ccswitch_core.decide import RULES_VERSION
from ccswitch_core.state import State
from ccswitch_io.base.clock import rfc3339
from ccswitch_io.errors import Exit, Problem, printable, say
from ccswitch_io.history import lines, replay, timeline, times
from ccswitch_io.history.readers import Step, steps
from ccswitch_io.history.replay import Changes, Difference, Span, Verification
from ccswitch_io.history.timeline import Focus
from ccswitch_io.store import codec, snapshot
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output


def log(args: Namespace) -> int:
    home = Home.locate()
    follower = timeline.Follower(home.log, args.lines, detail=args.all)
    for news in follower if args.follow else [follower.news()]:
        for item in timeline.labelled(news, home.log, _last_state(home)):
            as_json = {**item.as_json(), "v": output.JSON_VERSION}
            print(json.dumps(as_json) if args.json else _line(item), flush=True)
    return Exit.OK


def _line(item: timeline.Item) -> str:
    """In a pipe an entry stays on one line whatever COLUMNS says, for grep."""
    return output.wrapped(item.as_text(), "", "  ") if sys.stdout.isatty() else item.as_text()


def _last_state(home: Home) -> State:
    """The state, for the sessions' labels. It is empty if the log is damaged, so `log` goes on."""
    with contextlib.suppress(Problem, OSError):
        return snapshot.load(home)[0]
    return State()


def run(args: Namespace) -> int:
    changes, focus = Changes(args.set), Focus(args.session, args.account)
    if args.log and not args.log.exists():
        raise Problem(f"{args.log}: no such file")
    path = args.log or Home.locate().log
    past = steps(path, times.parse(args.since) or 0, times.parse(args.until, end=True))
    if args.verify:
        return _verify(past, changes, args.json)
    if changes:
        _compare(past, changes, focus, args.json)
    elif args.json:
        output.stream_json("entries", (item.as_json() for item in timeline.items(past, focus)))
    else:
        shown = 0
        for item in timeline.items(past, focus):
            print(_line(item))
            shown += 1
        if not shown:
            say("the log has no decision that fits")
    return Exit.OK


def _verify(past: Iterable[Step], changes: Changes, as_json: bool) -> int:
    found = Verification(past, changes)
    if as_json:
        output.print_json(
            {
                "verified": found.passed,
                "steps": found.verified,
                "difference": found.difference and _as_json(found.difference),
                "newer": None,
                "rules": RULES_VERSION,
                "spans": [_span_json(span) for span in found.spans],
            }
        )
    else:
        print("\n".join(_verdict(found, changes)))
    return Exit.OK if found.passed else Exit.FAILED


def _verdict(found: Verification, changes: Changes) -> Iterator[str]:
    if found.difference:
        yield f"The first decision that differs is at seq {found.difference.seq}:"
        yield from _as_text(found.difference, "replayed")
        if changes:
            yield f"\n{replay.CAVEAT}"
    else:
        yield f"Verified: {output.counted(found.verified, 'step')}, each with the recorded actions."
    for span in found.spans:
        if span.rules < RULES_VERSION:
            yield from _older(span)


def _older(span: Span) -> Iterator[str]:
    text = (
        f"Older rules wrote seq {span.first_seq} to {span.last_seq} "
        f"(version {span.rules}; today's is {RULES_VERSION})."
    )
    if span.first_otherwise is None:
        yield output.wrapped(text, "", "")
        return
    count = f"{span.otherwise} of its {output.counted(span.steps, 'step')}"
    text += f" Today's would decide {count} otherwise, which is no fault. The first:"
    yield output.wrapped(text, "", "")
    yield from _as_text(span.first_otherwise, "today")


def _span_json(span: Span) -> dict[str, object]:
    first = span.first_otherwise and _as_json(span.first_otherwise)
    return asdict(span, recurse=False) | {"first_otherwise": first}


def _compare(past: Iterable[Step], changes: Changes, focus: Focus, as_json: bool) -> None:
    found = (
        (step, difference)
        for step, difference in replay.other_verdicts(past, changes)
        if any(a and focus.covers(step, a) for a in (difference.recorded, difference.replayed))
    )
    if as_json:
        output.stream_json("differences", (_as_json(d) for _, d in found), note=replay.CAVEAT)
        return
    count = 0
    for step, difference in found:
        print("\n".join(_as_text(difference, "instead", step)))
        count += 1
    if count:
        print(f"\n{output.counted(count, 'difference')}. {replay.CAVEAT}")
    else:
        print("No session would have been placed, moved or parked otherwise.")


def _as_text(difference: Difference, label: str, step: Step | None = None) -> Iterator[str]:
    yield f"{times.local(difference.at_ms)}  seq {difference.seq}"
    actions = (difference.recorded, difference.replayed)
    said = [_described(action, step) for action in actions]
    if said[0] == said[1]:
        said = [json.dumps(action and codec.encode(action)) for action in actions]
    yield f"  recorded  {printable(said[0])}"
    yield f"  {label:8}  {printable(said[1])}"


def _described(action: Action | None, step: Step | None) -> str:
    label = timeline.label_in(step, action) if action and step else None
    return (action and lines.text(action, detail=True, label=label)) or replay.describe(action)


def _as_json(difference: Difference) -> dict[str, object]:
    return {
        "seq": difference.seq,
        "ts": rfc3339(difference.at_ms),
        "recorded": difference.recorded and codec.encode(difference.recorded),
        "replayed": difference.replayed and codec.encode(difference.replayed),
    }
