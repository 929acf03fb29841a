"""Installed services run `python -m ccswitch_io.tick`, so this name must outlive an upgrade."""

import sys

import ccswitch_io.base.startup  # noqa: F401
from ccswitch_io.loop.tick import main

__all__ = ["main"]

if __name__ == "__main__":
    sys.exit(main())
