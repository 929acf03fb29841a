"""The live view of `watch`. It takes over the terminal, and gives it back however it ends."""

import contextlib
import os
import select
import signal
import sys
import termios
import tty
from collections.abc import Callable, Iterator, Sequence

from rich.console import Console
from rich.text import Text

from ccswitch_io.errors import Problem, describe
from ccswitch_io.store.home import Home
from ccswitch_io.ui import layout
from ccswitch_io.ui.watch import frame, overview

REFRESH_S = 1.0
_ENDING = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
_HEARD = (*_ENDING, signal.SIGTSTP, signal.SIGWINCH)
# q, and Ctrl-D.
_QUIT_KEYS = set(b"qQ\x04")
_QUIT = 0

Draw = Callable[[int, int], Sequence[Text]]


def is_usable() -> bool:
    console = Console()
    return sys.stdout.isatty() and console.is_terminal and not console.is_dumb_terminal


def show(home: Home) -> int:
    """Draws the fleet every second and on a resize. Returns the exit code."""
    watcher, console = overview.Watcher(home), Console()
    latest = watcher.look()

    def draw(width: int, height: int) -> list[Text]:
        # A view that is left open outlasts a fault, and says that its figures are old.
        nonlocal latest
        try:
            fleet = latest = watcher.look()
        except (Problem, OSError) as error:
            alert = {"key": "watch", "message": f"this view is out of date: {describe(error)}"}
            fleet = latest | {"alerts": [alert, *latest["alerts"]]}
        return frame.draw(fleet, [frame.headline(fleet, width, "q quits")], width, height)

    with _signals() as signals:
        while (ending := _run(console, draw, signals)) == signal.SIGTSTP:
            # The terminal is the shell's again by now, and is taken anew after `fg`.
            os.kill(os.getpid(), signal.SIGSTOP)
    return 128 + ending if ending else 0


def _run(console: Console, draw: Draw, signals: int) -> int:
    """Holds the terminal until a signal or a key ends the view. Returns the signal, or `_QUIT`."""
    with _keyboard() as keys, console.screen() as screen:
        while True:
            # Not `console.size`, which prefers COLUMNS and LINES, and so would miss a resize.
            width, height = os.get_terminal_size(sys.stdout.fileno())
            console.size = width, height = width or 80, height or 24
            with console.capture() as drawn:
                screen.update(Text("\n", no_wrap=True).join(draw(width, height)))
            print(layout.without_spacers(drawn.get()), end="", flush=True)
            if (ending := _wait(signals, keys)) is not None:
                return ending


def _wait(signals: int, keys: Sequence[int]) -> int | None:
    ready, _, _ = select.select([signals, *keys], [], [], REFRESH_S)
    if signals in ready:
        return next((number for number in os.read(signals, 64) if number != signal.SIGWINCH), None)
    if ready:
        typed = os.read(ready[0], 1024)
        return _QUIT if not typed or _QUIT_KEYS & set(typed) else None
    return None


@contextlib.contextmanager
def _signals() -> Iterator[int]:
    """Signals arrive as bytes on a pipe, so that none can cut a frame or the clean-up short."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, reader)
        stack.callback(os.close, writer)
        stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer))
        for number in _HEARD:
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: None))
        yield reader


@contextlib.contextmanager
def _keyboard() -> Iterator[list[int]]:
    if not sys.stdin or not sys.stdin.isatty():
        yield []
        return
    keys = sys.stdin.fileno()
    before = termios.tcgetattr(keys)
    try:
        tty.setcbreak(keys, termios.TCSANOW)
        yield [keys]
    finally:
        with contextlib.suppress(termios.error):  # the terminal may have hung up
            termios.tcsetattr(keys, termios.TCSAFLUSH, before)
