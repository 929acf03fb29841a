"""`ccswitch demo`: plays the story, then says what the stand-in saw of it."""

from collections import Counter
from collections.abc import Sequence

from ccswitch_io.drill.demo import audience, story
from ccswitch_io.drill.demo.story import EMPTY, HOT, Actor
from ccswitch_io.drill.evidence import Hop, How
from ccswitch_io.drill.stage import require, staged, verify_log
from ccswitch_io.drill.standin.api import StandIn
from ccswitch_io.ui import output

CAVEAT = """\
The clients, tmux and ccswitch were real. The API was a stand-in, with made-up
accounts and a scripted model. To try a move on your own accounts:
  ccswitch fleet-e2e --switch --live"""


def run() -> None:
    with staged() as rig:
        story.set_scene(rig)
        with audience.watching(rig) as tell:
            plot = story.Story(rig, tell)
            plot.play()
        print("\nWhat the stand-in API saw:", *_summary(rig.api, plot.actors), sep="\n", flush=True)
        _judge(plot.actors)
        verify_log(rig)
    print(f"\n{CAVEAT}")


def _summary(api: StandIn, actors: Sequence[Actor]) -> list[str]:
    rows = [
        (
            actor.part.name,
            ", then ".join(map(_described, actor.hops())) or "never moved",
            actor.calls.fault() or f"{actor.calls.total:2} tool calls, each once",
        )
        for actor in actors
    ]
    finished = sum(actor.finished() for actor in actors)
    refused = len(api.requests(kind="main", account=HOT, status=429))
    return [
        *output.table(rows),
        f"{finished} of {len(actors)} tasks finished. {HOT} peaked at {api[HOT].peak_5h:.0%} "
        f"and refused {output.counted(refused, 'request')}.",
    ]


def _described(hop: Hop) -> str:
    when = {
        How.BETWEEN_TURNS: "",  # its last request says nothing of the moment at which it left
        How.MID_TURN: f" at {hop.last.use_5h:.0%}",
        How.FROM_THE_WALL: f" in {hop.gap_s:.1f} s",
    }[hop.how]
    return f"{hop.last.account:5} → {hop.first.account} {hop.how.value}{when}"


def _judge(actors: Sequence[Actor]) -> None:
    for actor in actors:
        name, meant, moves = actor.part.name, actor.part.leaves, actor.hops()
        require([hop.how for hop in moves] == [meant], f"{name} was to move once, {meant.value}")
        require(moves[0].kept_history, f"{name} lost its history")
        require(not actor.calls.fault(), f"{name}: {actor.calls.fault()}")
    arrivals = Counter(a.hops()[0].first.account for a in actors if a.part.account == HOT)
    require(set(arrivals) == set(EMPTY), f"the sessions of {HOT} herded: {dict(arrivals)}")
