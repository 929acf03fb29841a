"""The demo's two calls into `ui.layout`."""

from rich.text import Text

from ccswitch_io.ui import layout
from ccswitch_io.ui.layout import plain as plain


def hanging(lead: Text, text: str, width: int, indent: int, style: str = "") -> list[Text]:
    return layout.wrapped(plain(text, style), width, lead + " ", " " * indent)


def wrapped(text: str, width: int, style: str = "") -> list[Text]:
    return layout.wrapped(plain(text, style), width)
