"""However a session was started, a move restarts the client and nothing else."""

import shutil

import pytest

from simulations.benchmarks import ways


# One of each kind. `bin/dev bench ways` goes through them all.
@pytest.mark.parametrize("name", ["a script", "no tmux", "screen"])
def test_what_is_around_the_client_outlives_every_kind_of_move(name):
    way = ways.WAYS[name]
    if not shutil.which(way.needs):
        pytest.skip(f"{way.needs} is not installed")
    assert tuple(ways.interactive(way)) == ways.MOVES


@pytest.mark.parametrize("move", ways.MOVES)
def test_a_headless_job_in_a_script_gives_one_result(move):
    assert ways.headless(move) == {"polite move": "left to finish"}.get(move, move)
