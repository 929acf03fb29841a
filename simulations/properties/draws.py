"""What the state machine draws from, as the words of a scenario."""

from typing import NamedTuple

from hypothesis import strategies as st

from simulations.properties.faults import CRASH_POINTS
from simulations.world.session import Condition

ACCOUNTS = ("alpha", "beta", "gamma", "delta", "epsilon")
MOST_SESSIONS = 8


class Start(NamedTuple):
    first: str
    others: list[str]
    sessions: int
    work: str
    on: int | None
    pause: str


def words(choices: str) -> st.SearchStrategy[str]:
    """The plainest comes first, since shrinking goes that way. A repeat is likelier."""
    return st.sampled_from(choices.split())


def line(*parts: str | st.SearchStrategy[str], **options: str) -> st.SearchStrategy[str]:
    drawn = [st.just(part) if isinstance(part, str) else part for part in parts]
    for key, choices in options.items():
        drawn.append(words(choices).map(f"{key.replace('_', '-')}={{}}".format))
    return st.tuples(*drawn).map(" ".join)


LINES = st.sampled_from(("80% 90% 97%", "80% 80% 97%", "60% 75% 90%", "90% 94% 100%"))
POLICY = line(
    "policy",
    reserve="8% 8% 0% 15%",
    grace="30s 30s 0s 120s",
    heals="3 1 1 0",
    park="yes no",
    probe="yes yes yes no",
    probe_every="60s 60s 20s 180s",
    auto_continue="no yes",
    restore="ask auto",
)
# One inside the other, and each with a spare account that the end of a run adds.
POOLS: st.SearchStrategy[list[str]] = st.just([]) | st.tuples(
    line("pool work", words("alpha,spare2 alpha,beta,spare2"), "/work", exclusive="yes no"),
    line("pool side", words("gamma,spare3 gamma,delta,spare3"), "/work/side", exclusive="no yes"),
).map(list)
WHO = line(
    folder="/project /work/app /work/app /work/side/app /workshop",
    priority="normal normal normal low high",
)
ACCOUNT = line(
    words("0% 2% 5% 40% 70% 78% 88% 96% 100%"),
    resets="4h 4h 1h 20m 5m",
    week="0% 0% 0% 50% 94% 98%",
    week_resets="4d 4d 30m",
    size="1 1 1 4 0.2",
    five_hour="yes yes yes yes no",
    overage="no no no yes",
)
WORK = line(
    turns="10 1 40",
    requests="20 2 200",
    points="0.1 0.02 0.5 2",
    stream="5s 3s 45s",
    tool="5s 0s 20s 4m",
    think="30s 1s 10m",
    context="50000 50000 150000 500000",
    agents="0 0 2 6",
    task="none none shell monitor",
    manner="terminal terminal terminal job stream",
    waits="no yes",
    unmovable="no no no no no no no yes",
)
COUNT = words("1 2 5 20")
SHELL_FAULT = st.one_of(
    line(words("lose-hooks double-hooks lose-ticks"), COUNT),
    line("fail-probes", COUNT, words("times-out throttled broken lost")),
    line("fail-respawns", COUNT, words("refused lost exits vanishes dialog breaks-off")),
    line("crash-steps", COUNT, st.sampled_from(list(CRASH_POINTS))),
    line("spoil-looks", COUNT, words("unreadable not-foreground")),
)
WORLD_FAULT = st.one_of(
    line("outage", words("1m 4m 10m")),
    line("sleep", words("30s 20m 9h")),
    line("clock", words("-5s -3m -2h 3m 2h 2d")),
)
# Down to moments, so that a fault can land in the middle of a move.
PAUSE = line("wait", words("1m 0.4s 1s 5s 20s 30.4s 3m 6m"))
CONDITION = st.sampled_from([each.value for each in Condition])
SHARE = words("100% 85% 30% 10% 0%")
PICK = st.integers(0, 2 * MOST_SESSIONS)

ANY_START = st.builds(
    Start,
    first=ACCOUNT,
    others=st.lists(ACCOUNT, min_size=1, max_size=len(ACCOUNTS) - 1),
    sessions=st.integers(1, 6),
    work=WORK,
    on=st.none() | st.just(0),
    pause=st.just("wait 40s"),
)
# Long turns on one hot account, beside several cool ones. Chance alone seldom lines these up.
HERD = st.builds(
    Start,
    first=words("89% 78%"),
    others=st.lists(words("1% 5% 9%"), min_size=2, max_size=len(ACCOUNTS) - 1),
    sessions=st.integers(4, 7),
    work=line(requests="200", points="0.03 0.1", context="50000 50000 150000", agents="0 0 2"),
    on=st.just(0),
    pause=line("wait", words("8m 40s")),
)
# Short turns on an account that is near its polite line. A move then falls between turns, or at
# the prompt that ends a long pause.
SHORT_TURNS = st.builds(
    Start,
    first=words("79% 70% 88%"),
    others=st.lists(words("1% 40% 85%"), min_size=1, max_size=2),
    sessions=st.integers(1, 3),
    work=line(
        requests="2",
        points="0.3 0.1",
        think="30s 17m",
        task="none shell monitor",
        manner="terminal terminal stream",
    ),
    on=st.just(0),
    pause=line("wait", words("1m 16m")),
)
# Callers that wait for their results, on an account that is about to run out.
CALLERS = st.builds(
    Start,
    first=words("85% 96%"),
    others=st.lists(words("1% 88% 100%"), min_size=1, max_size=2),
    sessions=st.integers(1, 4),
    work=line(
        requests="60 5",
        points="0.05 0.5",
        think="1s 17m",
        agents="0 0 2",
        manner="job stream",
        waits="no yes",
    ),
    on=st.just(0),
    pause=line("wait", words("40s 2m")),
)
START = HERD | ANY_START | SHORT_TURNS | CALLERS
