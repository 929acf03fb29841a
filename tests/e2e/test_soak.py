"""A short `bin/dev soak`."""

from concurrent.futures import ThreadPoolExecutor

from simulations.benchmarks import soak
from simulations.benchmarks.soak import Trial

TRIALS = [
    Trial("polite", "tick", 22),
    Trial("hard", "step", 3),
    Trial("hard", "successor", 12),
    Trial("wall", "keeper", 12),
    Trial("wall", "step", 20),
]


def test_a_session_survives_sigkill_of_the_tick_a_step_its_successor_or_its_keeper():
    """Side by side, since most of each is the wait for a move's deadline."""
    with ThreadPoolExecutor(len(TRIALS)) as pool:
        places = list(pool.map(soak.run, TRIALS))
    assert [place and place.split(":")[0] for place in places] == [t.victim for t in TRIALS]
