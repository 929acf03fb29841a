from ccswitch_io.base.objects import as_text

__all__ = ["as_text"]
