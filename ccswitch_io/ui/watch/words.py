"""How the screen words and colours a state. Colour never says what the words do not."""

from rich.text import Text

from ccswitch_io.ui.flow import Line
from ccswitch_io.ui.watch.layout import plain

_STYLES = {
    "green": "ready wake",
    "yellow": "warm dialog parked park deferred-restart overage lost",
    "red": "hot hard-switch",
    "bold red": "capped auth-failed no-token walled wedged held needs-you move-failed refused",
    "magenta": "moving walled-heal wedge-heal auth-heal manual-move adopt",
    "cyan": "busy background",
    "dim": "disabled unknown stay",
}
_STYLE_OF = {word: style for style, words in _STYLES.items() for word in words.split()}
_ROLES = {"name": "bold", "id": "dim", "pane": "dim", "folder": "blue", "note": "dim"}


def style(word: str) -> str:
    return _STYLE_OF.get(word.partition(",")[0].strip().replace(" ", "-"), "")


def coloured(word: str) -> Text:
    return plain(word.replace("-", " "), style(word))


def painted(line: Line) -> Text:
    return Text().join(
        plain(text, style(text) if role == "state" else _ROLES.get(role, "")) for text, role in line
    )
