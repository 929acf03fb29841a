"""Release 0.1 kept these types of the state here, and programs may import them from here."""

from ccswitch_core.state import Fault, Phase, Trouble, Turn

__all__ = ["Fault", "Phase", "Trouble", "Turn"]
