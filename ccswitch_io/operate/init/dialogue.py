"""An older name."""

from ccswitch_io.operate.dialogue import tell, to_copy

__all__ = ["tell", "to_copy"]
