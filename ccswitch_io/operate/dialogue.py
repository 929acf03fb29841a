"""How `init`, `shim` and `uninstall` talk to the user."""

from ccswitch_io.errors import printable, without_tokens
from ccswitch_io.ui.output import wrapped

INDENT = "  "


def heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def tell(text: str) -> None:
    print(wrapped(without_tokens(text), INDENT, INDENT), flush=True)


def verbatim(line: str) -> None:
    """Print a line unwrapped, so that it can be pasted."""
    print(INDENT * 2 + printable(without_tokens(line)), flush=True)


def to_copy(line: str) -> None:
    print()
    verbatim(line)
    print(flush=True)


def ask(question: str) -> str:
    # With `input`, Python would prompt on standard error, and fail on bytes that are not text.
    print(f"{INDENT}{question} ", end="", flush=True)
    with open(0, "rb", buffering=0, closefd=False) as terminal:
        line = terminal.readline()
    if not line:
        raise KeyboardInterrupt  # Ctrl-D means "stop" too, and must not pass for a yes
    return line.decode(errors="replace").strip()


def confirm(question: str, *, default: bool) -> bool:
    meanings = {"": default, "y": True, "yes": True, "n": False, "no": False}
    while (answer := ask(f"{question} [{'Y/n' if default else 'y/N'}]").lower()) not in meanings:
        tell("Answer y or n.")
    return meanings[answer]
