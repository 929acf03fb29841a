"""An older name."""

from ccswitch_io.config.config_file import checked_pools as checked

__all__ = ["checked"]
