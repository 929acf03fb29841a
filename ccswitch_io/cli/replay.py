"""What `replay` and `log` print."""

import json
from collections.abc import Iterable, Iterator

from ccswitch_io.cli import output
from ccswitch_io.cli.parser import Args
from ccswitch_io.clock import rfc3339
from ccswitch_io.errors import Exit, Problem, printable, say
from ccswitch_io.history import lines, recent, replay, timeline, times
from ccswitch_io.history.replay import Changes, Difference
from ccswitch_io.history.steps import Step, steps
from ccswitch_io.history.timeline import Focus
from ccswitch_io.store import codec
from ccswitch_io.store.home import Home


def log(args: Args) -> int:
    follower = recent.Follower(Home.locate().log, args.lines, detail=args.all)
    for item in follower if args.follow else follower.news():
        as_json = {**lines.as_json(*item), "v": output.JSON_VERSION}
        print(json.dumps(as_json) if args.json else lines.dated(item.at_ms, item.line), flush=True)
    return Exit.OK


def run(args: Args) -> int:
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
        output.stream_json("entries", (lines.as_json(*i) for i in timeline.items(past, focus)))
    else:
        shown = 0
        for item in timeline.items(past, focus):
            print(lines.dated(item.at_ms, item.line))
            shown += 1
        if not shown:
            say("the log has no decision that fits")
    return Exit.OK


def _verify(past: Iterable[Step], changes: Changes, as_json: bool) -> int:
    count, difference = 0, None
    for step in past:
        if difference := replay.first_difference(step, changes):
            break
        count += 1
    if as_json:
        first = difference and _as_json(difference)
        output.print_json({"verified": not difference, "steps": count, "difference": first})
    elif difference:
        print(f"The first decision that differs is at seq {difference.seq}:")
        print("\n".join(_as_text(difference, "replayed")))
        if changes:
            print(f"\n{replay.CAVEAT}")
    else:
        print(f"Verified: {output.counted(count, 'step')}, each with the recorded actions.")
    return Exit.FAILED if difference else Exit.OK


def _compare(past: Iterable[Step], changes: Changes, focus: Focus, as_json: bool) -> None:
    found = (
        difference
        for step, difference in replay.other_verdicts(past, changes)
        if any(a and focus.covers(step, a) for a in (difference.recorded, difference.replayed))
    )
    if as_json:
        output.stream_json("differences", map(_as_json, found), note=replay.CAVEAT)
        return
    count = 0
    for difference in found:
        print("\n".join(_as_text(difference, "instead")))
        count += 1
    if count:
        print(f"\n{output.counted(count, 'difference')}. {replay.CAVEAT}")
    else:
        print("No session would have been placed, moved or parked otherwise.")


def _as_text(difference: Difference, label: str) -> Iterator[str]:
    yield f"{times.local(difference.at_ms)}  seq {difference.seq}"
    actions = (difference.recorded, difference.replayed)
    said = [replay.describe(action) for action in actions]
    if said[0] == said[1]:
        said = [json.dumps(action and codec.encode(action)) for action in actions]
    yield f"  recorded  {printable(said[0])}"
    yield f"  {label:8}  {printable(said[1])}"


def _as_json(difference: Difference) -> dict[str, object]:
    return {
        "seq": difference.seq,
        "ts": rfc3339(difference.at_ms),
        "recorded": difference.recorded and codec.encode(difference.recorded),
        "replayed": difference.replayed and codec.encode(difference.replayed),
    }
