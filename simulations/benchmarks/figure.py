from typing import NamedTuple


class Figure(NamedTuple):
    what: str
    measured: str
    target: str = ""
    # None for a figure that is only reported.
    met: bool | None = None
