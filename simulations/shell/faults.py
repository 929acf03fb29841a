"""Where the shell can be made to fail. This class fails nowhere: override what should.

Faults that belong to the world are set there: `time.sleep`, `time.skew_ms`, `outage_until_ms` and
an account's `revoked`.
"""

from collections.abc import Sequence
from enum import Enum, auto

from ccswitch_core.actions import Action, Respawn
from ccswitch_core.events import Hooked
from ccswitch_core.facts import Pane
from simulations.shell.move import Fate


class ProbeFate(Enum):
    ANSWERED = auto()
    TIMES_OUT = auto()
    THROTTLED = auto()  # a 429 with no figures
    BROKEN = auto()  # a 404, as for a retired model
    LOST = auto()  # its process dies, and reports nothing


class Faults:
    def hook_copies(self, event: Hooked) -> int:
        """0 loses the hook, and 2 doubles it."""
        return 1

    def silent(self, session: str) -> bool:
        """No hook runs, and no status line."""
        return False

    def probe(self, account: str) -> ProbeFate:
        return ProbeFate.ANSWERED

    def respawn(self, intent: Respawn) -> Fate:
        return Fate.STARTS

    def jam(self, intent: Respawn) -> str | None:
        """What fails every check before this session's kill, until someone mends it."""
        return None

    def fixed(self, session: str) -> str | None:
        """Why the session can never be moved."""
        return None

    def crashes(self, actions: Sequence[Action]) -> bool:
        """The step dies once its batch is in the log, so none of its actions is carried out."""
        return False

    def tick_lost(self) -> bool:
        return False

    def pane(self, session: str, truth: Pane) -> Pane:
        return truth
