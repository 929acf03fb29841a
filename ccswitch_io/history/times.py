"""Times as people type and read them: in their own time zone."""

import contextlib
import re
from datetime import datetime, time, timedelta

from ccswitch_core.units import DAY, HOUR, MINUTE, SECOND
from ccswitch_io.base.clock import now_ms
from ccswitch_io.errors import Problem

_UNITS = {"s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
_PART = r"(\d{1,6}(?:\.\d+)?) ?([smhdw])"


def parse(text: str | None, *, end: bool = False) -> int | None:
    """With `end`, a time given to the day, minute or second takes in the whole of that."""
    if text is None:
        return None
    given = text.strip()
    if re.fullmatch(rf"(?:{_PART} ?)+(?: ago)?", given.lower()):
        back_ms = sum(float(n) * _UNITS[unit] for n, unit in re.findall(_PART, given.lower()))
        return max(now_ms() - round(back_ms), 0)
    with contextlib.suppress(ValueError, OverflowError):
        return round(_moment(given).timestamp() * SECOND) + (_width_ms(given) - 1 if end else 0)
    raise Problem(f"{text!r} is not a time; write 7d, 90m, 14:05, 2026-12-25 or 2026-12-25T14:05")


def _moment(given: str) -> datetime:
    if not re.match(r"\d\d?:", given):
        return datetime.fromisoformat(given).astimezone()
    now = datetime.now().astimezone()
    today = datetime.combine(now, time.fromisoformat(given.zfill(5))).astimezone()
    return today if today <= now else today - timedelta(days=1)


def _width_ms(given: str) -> int:
    clock = re.search(r"\d:\d\d(:\d\d)?(\.\d+)?", given)
    return DAY if clock is None else 1 if clock[2] else SECOND if clock[1] else MINUTE


def local(ms: int, layout: str = "%Y-%m-%d %H:%M:%S") -> str:
    return datetime.fromtimestamp(ms / SECOND).astimezone().strftime(layout)
