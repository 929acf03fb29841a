"""What runs beside a client: the user's hooks, and the rehearsal of its next start."""

import json
import os
import subprocess

import pytest

from ccswitch_core.state import Session
from ccswitch_io.client import children
from ccswitch_io.client.route import Route
from ccswitch_io.errors import Problem
from ccswitch_io.move.rehearsal import Rehearsal
from ccswitch_io.store import launches
from tests.shell.support import occupy, tick


def record_in(rig, home, **fields):
    where = {"config_dir": str(home.config_dir), "folder": str(rig.work), "env": rig.env}
    return launches.Record(command=["claude"], **where, **fields)


@pytest.mark.parametrize(
    ("hooks", "awaited"),
    [
        ([("sleep 613", True)], False),
        ([('"$TOOLS"/sleep "$HOW_LONG"', True)], False),
        ([("sleep 613", False)], True),
        ([("sleep", True), ("sleep 613", False)], True),
        ([("sleep 61", True)], True),
        ([("$ANYTHING", True)], True),
    ],
)
def test_a_running_hook_is_awaited_unless_it_can_only_be_async(rig, home, hooks, awaited):
    listed = [{"type": "command", "command": text, "async": free} for text, free in hooks]
    settings = json.dumps({"hooks": {"Stop": [{"hooks": listed}]}})
    route = Route.of_record(record_in(rig, home, settings=settings))
    with subprocess.Popen(["sleep", "613"], start_new_session=True, env=rig.env) as process:
        found = [each.command for each in children.hooks(os.getpid(), home.launches, route)]
        process.kill()
    assert ("sleep 613" in found) == awaited


def test_a_rehearsal_that_hangs_is_not_awaited_once_a_heal_is_due(rig, home, enrol):
    enrol("alpha")
    tick(home)
    placed = occupy(home)
    session = Session(launch=placed.launch, account=placed.account)
    folder = launches.folder_of(home, session.launch)
    launches.write(folder, record := record_in(rig, home))
    with pytest.raises(Problem, match="the session stopped"):
        Rehearsal(folder, session, record).result(is_wanted=lambda: False)
