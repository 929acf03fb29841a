"""The client's hooks, by its own names for them."""

from enum import Enum


class Signal(Enum):
    START = "SessionStart"
    PROMPT = "UserPromptSubmit"
    STOP = "Stop"
    FAILURE = "StopFailure"
    AGENT_START = "SubagentStart"
    AGENT_STOP = "SubagentStop"
