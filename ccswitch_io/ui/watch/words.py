"""How the screen words, orders and colours a state. Colour never says what the words do not."""

from datetime import datetime

from rich.text import Text

from ccswitch_core.units import FULL, SECOND, percent
from ccswitch_io.ui.watch.layout import plain

_STYLES = {
    "green": "ready wake",
    "yellow": "warm dialog parked park deferred-restart overage",
    "red": "hot hard-switch",
    "bold red": "capped auth-failed no-token walled wedged held needs-you move-failed refused",
    "magenta": "moving walled-heal wedge-heal auth-heal manual-move adopt",
    "cyan": "busy background",
    "dim": "disabled unknown stay",
}
_STYLE_OF = {word: style for style, words in _STYLES.items() for word in words.split()}


def style(word: str) -> str:
    return _STYLE_OF.get(word, "")


def coloured(word: str) -> Text:
    return plain(word, style(word))


def share(fraction: float) -> str:
    return percent(round(fraction * FULL))


def ms(timestamp: str) -> int:
    return round(datetime.fromisoformat(timestamp).timestamp() * SECOND)
