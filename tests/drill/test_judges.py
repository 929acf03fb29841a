"""A drill's judges can say no."""

import pytest

from ccswitch_io.drill.evidence import Calls
from ccswitch_io.drill.fleet_e2e.switch import Drill
from ccswitch_io.drill.stage import Failed, Session


@pytest.mark.parametrize(
    ("begun", "ended", "sound"),
    [
        pytest.param("1 2 3", "1 2 3", True, id="each once"),
        pytest.param("1 2 3", "1 3", False, id="one cut"),
        pytest.param("1 2 2 3", "1 2 3", False, id="one cut and repeated"),
        pytest.param("1 2 2 3", "1 2 2 3", False, id="one repeated"),
        pytest.param("1 2", "1 2", False, id="one missing"),
    ],
)
def test_every_tool_call_must_run_once_from_start_to_end(tmp_path, begun, ended, sound):
    (tmp_path / "calls.begun").write_text(begun)
    (tmp_path / "calls.ended").write_text(ended)
    assert (Calls(tmp_path, "calls", 3).fault() is None) == sound


def test_a_turn_that_finishes_on_the_hot_account_is_no_hard_move(rig):
    rig.add_accounts("alpha", "beta")
    rig.ccswitch("pause")
    drill = Drill(rig, print, Session(rig))
    drill.first_turn()
    with pytest.raises(Failed, match="still sends alpha's token"):
        drill.hard_move()
