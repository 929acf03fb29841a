"""`init`, `service` and `doctor`."""

from ccswitch_io.cli.parser import Commands


def register(commands: Commands) -> None:
    pass
