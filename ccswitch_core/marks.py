"""What a field holds, for code that goes through every field of a value."""

from typing import Final

# A moment by this machine's clock. It moves when that clock is set back: see `fold.clock_shift`.
INSTANT: Final = {"time": "instant"}
# A moment by the API's clock, which stays where it is.
RESET: Final = {"time": "reset"}
DURATION: Final = {"time": "duration"}
# A sentence for a person. No rule reads it, and a replay does not compare it.
WORDING: Final = {"wording": True}
