"""Models by family, since a limit covers every version of one."""

import re

FAMILIES = ("opus", "sonnet", "haiku")


def family(model: str | None) -> str | None:
    """`claude-opus-5-6`, `Opus` and `seven_day_opus` all give `opus`."""
    if not model:
        return None
    lowered = model.lower()
    known = next((name for name in FAMILIES if name in lowered), None)
    return known or re.split(r"[^a-z]", lowered.removeprefix("claude-"))[0] or None
