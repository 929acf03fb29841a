"""Lets a signal stop a drill, but not while it is being set up or cleared away."""

import contextlib
import signal
from collections.abc import Iterator
from typing import Self


class Interrupts:
    """Holds signals back, except within `allowed`. One that was held ends the process on exit."""

    def __init__(self) -> None:
        self._received: int | None = None
        self._allowed = False

    def __enter__(self) -> Self:
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
            numbers.append(signal.SIGHUP)
        self._before = {number: signal.signal(number, self._receive) for number in numbers}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)
        self._stop_if_asked()

    @contextlib.contextmanager
    def allowed(self) -> Iterator[None]:
        self._allowed = True
        try:
            self._stop_if_asked()
            yield
        finally:
            self._allowed = False

    def _receive(self, number: int, _frame: object) -> None:
        self._received = number
        if self._allowed:
            self._stop_if_asked()

    def _stop_if_asked(self) -> None:
        if self._received:
            self._allowed = False  # a second Ctrl-C must not cut the clean-up short
            raise SystemExit(128 + self._received)
