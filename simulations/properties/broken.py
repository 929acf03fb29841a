"""A property that did not hold."""

from enum import StrEnum


class Property(StrEnum):
    INTENT = "intent"
    DESTINATION = "destination"
    WORK_KEPT = "work-kept"
    PROMPT = "prompt"
    PROOF = "proof"
    JOB = "job"
    ONE_MOVE = "one-move"
    POOL = "pool"
    ONE_CLIENT = "one-client"
    PRIORITY = "priority"
    LIMITS = "limits"
    NO_PING_PONG = "no-ping-pong"
    SAME_OUTPUT = "same-output"
    REPLAY = "replay"
    SPREAD = "spread"
    HARD_LINE = "hard-line"
    RECOVERY = "recovery"
    REPORTED = "reported"
    # A scenario's own `expect` line.
    EXPECTED = "expected"


class Broken(AssertionError):
    def __init__(self, which: Property, what: str) -> None:
        super().__init__(f"{which}: {what}")
        self.which = which
