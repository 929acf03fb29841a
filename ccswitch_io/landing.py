"""Moved panes run `python -m ccswitch_io.landing`, so this name must outlive an upgrade."""

import sys

from ccswitch_io.move.after_exit import main

if __name__ == "__main__":
    sys.exit(main())
