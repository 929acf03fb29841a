"""Whatever sessions and accounts do, kills stay safe and a stopped session gets going again."""

from hypothesis import given, settings
from hypothesis import strategies as st

from ccswitch_core import actions as do
from ccswitch_core.assess.activity import is_parked, stoppage
from ccswitch_core.assess.tiers import Tier, tier
from ccswitch_core.decide import decide
from ccswitch_core.evolve import fold
from ccswitch_core.facts import Activity
from ccswitch_core.state import Phase, State
from ccswitch_core.units import HOUR, MINUTE, SECOND
from tests.core import rows
from tests.core.fleet import Fleet

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=40)


def work(client):
    """The next thing that a working session would do."""
    if client.activity is not Activity.BUSY:
        client.prompt()
    elif client.transcript[-1].tools and client.transcript[-1].model:
        client.finish_tool()
    elif not client.boundaries:
        client.start_tool()


DEEDS = {
    "work": work,
    "stop": lambda client: client.stop(),
    "wall": lambda client: client.hit_wall(),
    "wedge": lambda client: client.fail(rows.OVERLOADED),
    "polite": lambda client: client.meter(85),
    "hard": lambda client: client.meter(92),
    "spent": lambda client: client.meter(98),
    "moment": lambda client: client.fleet.wait(40 * SECOND),
    "ticks": lambda client: client.fleet.wait(2 * MINUTE, ticking=True),
}
stories = st.lists(
    st.tuples(st.integers(0, 1), st.just("work") | st.sampled_from(sorted(DEEDS))),
    min_size=10,
    max_size=30,
)
policies = st.fixed_dictionaries(
    {"probe": st.booleans(), "park": st.booleans(), "hard_grace_ms": st.sampled_from([30_000, 0])}
)


def play(story, policy):
    fleet = Fleet({"alpha": 50, "beta": 20, "gamma": 70}, **policy)
    clients = [fleet.start(), fleet.start(tokens=300_000)]
    for who, deed in story:
        DEEDS[deed](clients[who])
    return fleet


@SEEDED
@given(stories, policies)
def test_the_log_replays_and_every_kill_in_it_was_safe(story, policy):
    state = State()
    for events, actions in play(story, policy).batches:
        assert decide(state, events) == actions
        state = fold(state, events)
        for action in actions:
            if isinstance(action, do.Respawn):
                session = state.sessions[action.session]
                assert session.move is None
                assert tier(state, action.to, session.model) < Tier.CAPPED
                assert session.run.turn.phase is not Phase.TOOL or not policy["hard_grace_ms"]
            state = fold(state, [action])


@SEEDED
@given(stories, policies)
def test_once_the_windows_reset_no_session_is_left_stopped_in_silence(story, policy):
    fleet = play(story, policy)
    fleet.wait(6 * HOUR)
    fleet.tick()
    for session in fleet.state.sessions.values():
        stopped = stoppage(fleet.state, session) or is_parked(session.run)
        assert not stopped or f"heal-cap:{session.id}" in fleet.state.alerts
