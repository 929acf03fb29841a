"""A program that loads the core imports this first, which saves about a tenth of its start-up."""

import atexit
import gc
import sys

# Start-up makes many objects and no garbage.
gc.set_threshold(100_000)
# Or the interpreter's exit would search every object for garbage.
atexit.register(gc.freeze)
# Where click is installed, httpx loads a command line of its own, which adds 60 ms to each probe.
sys.modules.setdefault("click", None)  # type: ignore[arg-type]
