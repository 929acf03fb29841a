"""Keepers run `python -m ccswitch_io.landing`, so this name must outlive an upgrade."""

import sys

import ccswitch_io.base.startup  # noqa: F401
from ccswitch_io.errors import reported
from ccswitch_io.launch.ending import main

if __name__ == "__main__":
    sys.exit(reported(main))
