"""A subscription account as the stand-in API keeps it: windows, walls and their headers."""

import time
from dataclasses import dataclass, field

HOUR_S = 3600
FIVE_HOURS_S = 5 * HOUR_S
WEEK_S = 7 * 24 * HOUR_S
HEADER_PREFIX = "anthropic-ratelimit-unified-"


@dataclass(frozen=True)
class Window:
    claim: str
    header: str
    use: float
    reset: float

    @property
    def full(self) -> bool:
        return self.use >= 1


@dataclass(slots=True, kw_only=True)
class Account:
    """A test may assign any field while the stand-in runs. Use is a fraction, and may pass 1."""

    name: str
    token: str = field(repr=False)
    use_5h: float | None = 0.0  # None: the account has no such window
    use_7d: float = 0.0
    model_use_7d: dict[str, float] = field(default_factory=dict)  # by family, such as "opus"
    reset_5h: float = field(default_factory=lambda: time.time() + 3 * HOUR_S)
    reset_7d: float = field(default_factory=lambda: time.time() + 96 * HOUR_S)
    burn_5h: float = 0.0
    burn_7d: float = 0.0
    overage: bool = False
    fail: str | None = None  # one of wire.FAILURES, for every request
    probe_fail: str | None = None  # the same, for probes only
    headers: dict[str, str | None] = field(default_factory=dict)  # None drops a header
    context_tokens: int = 1000
    peak_5h: float = 0.0
    peak_7d: float = 0.0

    def roll(self, now: float) -> None:
        """Empties each window whose time has passed."""
        if self.use_5h is not None and now >= self.reset_5h:
            self.use_5h, self.reset_5h = 0.0, now + FIVE_HOURS_S
        while now >= self.reset_7d:
            self.use_7d, self.reset_7d = 0.0, self.reset_7d + WEEK_S
            self.model_use_7d = dict.fromkeys(self.model_use_7d, 0.0)

    def burn(self, model: str) -> None:
        if self.use_5h is not None:
            self.use_5h = _add(self.use_5h, self.burn_5h)
        self.use_7d = _add(self.use_7d, self.burn_7d)
        for family in self._families(model):
            self.model_use_7d[family] = _add(self.model_use_7d[family], self.burn_7d)

    def note_peak(self) -> None:
        self.peak_5h = max(self.peak_5h, self.use_5h or 0.0)
        self.peak_7d = max(self.peak_7d, self.use_7d)

    def wall(self, model: str) -> Window | None:
        """The window that refuses this model now. Of several, the one that lasts longest."""
        full = [window for window in self._windows(model) if window.full]
        return full[-1] if full and not self.overage else None

    def limit_headers(self, model: str, wall: Window | None) -> dict[str, str]:
        """A reply's rate-limit headers. `wall` is the window that was full before this request."""
        windows = self._windows(model)
        paid = next((window for window in windows if window.full and self.overage), None)
        refusing = wall or paid
        named = refusing or windows[0]
        values = {
            "status": "rejected" if refusing else "allowed",
            "representative-claim": named.claim,
            "reset": str(int(named.reset)),
            "overage-status": "allowed" if self.overage else "rejected",
        }
        if paid:
            values["overage-in-use"] = "true"
        for window in windows:
            refused = refusing and window.full
            values[f"{window.header}-status"] = "rejected" if refused else "allowed"
            values[f"{window.header}-utilization"] = str(window.use)
            values[f"{window.header}-reset"] = str(int(window.reset))
        return {HEADER_PREFIX + suffix: value for suffix, value in values.items()}

    def _windows(self, model: str) -> list[Window]:
        windows = [Window("seven_day", "7d", self.use_7d, self.reset_7d)]
        if self.use_5h is not None:
            windows.insert(0, Window("five_hour", "5h", self.use_5h, self.reset_5h))
        for family in self._families(model):
            use = self.model_use_7d[family]
            windows.insert(-1, Window(f"seven_day_{family}", f"7d_{family}", use, self.reset_7d))
        return windows

    def _families(self, model: str) -> list[str]:
        return [family for family in self.model_use_7d if family in model]


def _add(use: float, burn: float) -> float:
    """Rounded, so that ten burns of 0.1 reach the wall."""
    return round(use + burn, 6)
