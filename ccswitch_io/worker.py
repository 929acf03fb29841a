"""Hooks and sleepers run `python -m ccswitch_io.worker`, so this name must outlive an upgrade."""

import ccswitch_io.base.startup  # noqa: F401
from ccswitch_io.loop.worker import main

if __name__ == "__main__":
    main()
