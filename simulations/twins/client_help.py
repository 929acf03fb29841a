"""Reads the client's own help, so that a command that a new version adds is tried too."""

import re
from typing import NamedTuple

from ccswitch_io.drill.rig import Rig
from simulations.twins.catalogue import Press, Send
from simulations.twins.twin import Twin

_ROWS = "250"


class Help(NamedTuple):
    commands: list[str]
    keys: list[str]


def read() -> Help:
    with Rig() as rig:
        twin = Twin(rig)
        twin.start([])
        rig.tmux("resize-window", "-t", twin.pane.id, "-y", _ROWS)
        twin.give([Send("/help")], 0)
        twin.pane.wait_for("Shortcuts")
        keys = re.findall(r"\b(?:ctrl|alt|shift)\+\S+", twin.pane.screen())
        twin.give([Press("Tab")], 0)
        twin.pane.wait_for("/add-dir")
        commands = re.findall(r"^[ ❯]{4}(/[\w-]+) ", twin.pane.screen(), re.MULTILINE)
    return Help(sorted(commands), sorted(keys))
