from ccswitch_io.terminal.person import Taken

__all__ = ["Taken"]
