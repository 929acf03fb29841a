from typing import NamedTuple


class Figure(NamedTuple):
    what: str
    measured: str
    target: str = ""
    # None for a figure that is only reported.
    met: bool | None = None


def ratio(what: str, cost_s: float, base_s: float, most: float | None = None) -> Figure:
    measured = f"{cost_s / base_s:.2f} × ({cost_s * 1000:.0f} ms against {base_s * 1000:.0f})"
    if most is None:
        return Figure(what, measured)
    return Figure(what, measured, f"{most:g} ×", cost_s / base_s <= most)
