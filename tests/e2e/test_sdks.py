"""The real Agent SDKs and an editor reach the gate through the shim."""

import shutil

import pytest

from simulations.programs import crossing
from simulations.programs.driver import Driver
from tests.e2e.fleet import gate, moves, verified


@pytest.mark.parametrize("language", crossing.COMMANDS)
def test_a_program_crosses_a_hard_move_and_a_wall_with_each_call_run_once(rig, language):
    if not crossing.is_installed(language):
        pytest.skip("npm is not installed")
    assert (crossing.cross(rig, language), verified(rig)) == ([], True)


@pytest.mark.usefixtures("pair")
def test_as_an_editors_wrapper_the_shim_runs_the_editors_own_client(rig):
    rig.ccswitch("shim", "install", "--dir", str(rig.bin))
    own = rig.root / "native binary" / "claude"
    own.parent.mkdir()
    own.write_text(f'#!/bin/sh\necho started >>starts\nexec {shutil.which("claude")} "$@"\n')
    own.chmod(0o755)
    program = Driver(rig, str(rig.bin / "claude"), str(own))
    rig.api[rig.status()["sessions"][0]["account"]].use_5h = 1.0
    assert (program.turn("drill say done")["result"], moves(rig)) == ("done", ["walled-heal"])
    assert rig.run(str(rig.bin / "claude"), str(own), "--version", env={"CCSWITCH_OFF": "1"}).stdout
    assert (rig.work / "starts").read_text().split() == ["started"] * 3


@pytest.mark.usefixtures("pair")
def test_doctor_names_a_client_that_a_program_has_started_past_the_gate(rig):
    client = shutil.which("claude")
    rig.ccswitch("shim", "install", "--dir", str(rig.bin))
    past = Driver(rig, client, env={"CLAUDE_CODE_ENTRYPOINT": "sdk-py"})
    Driver(rig, *gate(), env={"CLAUDE_CODE_ENTRYPOINT": "sdk-ts"})
    said = " ".join(rig.ccswitch("doctor", check=False).stdout.split())
    assert f"pid {past.process.pid} " in said
    assert f'cli_path="{rig.bin / "claude"}"' in said
    assert "TypeScript" not in said
