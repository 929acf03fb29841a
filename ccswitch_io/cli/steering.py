"""The commands that steer. Each is an event, so the core decides and the log explains."""

from ccswitch_io.cli.parser import Args, Commands, add
from ccswitch_io.errors import Exit
from ccswitch_io.store.home import Home


def register(commands: Commands) -> None:
    add(
        commands,
        "pause",
        "move no session until `resume`",
        _pause,
        details="Meters are still read, and new sessions are still placed.",
    )
    add(commands, "resume", "allow moves again, after `pause` or failed resumes", _resume)


def _pause(_: Args) -> int:
    _set_paused(True)
    print("Paused. No session will be moved or healed until: ccswitch resume")
    return Exit.OK


def _resume(_: Args) -> int:
    _set_paused(False)
    print("Resumed.")
    return Exit.OK


def _set_paused(paused: bool) -> None:
    from ccswitch_core.events import Paused
    from ccswitch_io import effects
    from ccswitch_io.step import step

    home = Home.locate()
    effects.hand_over(home, step(home, [Paused(paused=paused)]).actions)
