"""The language in which a prompt tells the stand-in model what to do.

A prompt is `drill STEP -> STEP -> ...`, and a step is one of:

    sh COMMAND         run a shell command
    repeat N COMMAND   run it N times, one call for each request; `{i}` counts from 1
    bg COMMAND         run it as a background shell
    agent SCRIPT       start a subagent, whose steps are joined by ` => `
    agents N SCRIPT    start N at once; `{n}` counts from 1
    tool NAME JSON     call any tool
    slow SECONDS       stream for that long
    gate NAME          stream until the gate is released
    fail MODE          fail one request
    say TEXT           write text
    play NAME          the steps of a script that was registered under that name

One reply runs up to the next tool call, so `slow 5 -> sh ls` streams and then calls the tool.
Before it goes on with its script, the model continues any subagents that ccswitch has named.
"""

import json
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ccswitch_io.drill.standin.wire import FAILURES

PROMPT = "drill"
AGENT_PROMPT = "drill-agent"
# A real model understands this too, and the stand-in takes it for `drill sh`.
RUN_THIS = "Run this once with the Bash tool, in the foreground, and then reply OK:"
THEN = " -> "
AGENT_THEN = " => "
LAST_WORDS = "Finished."
MAX_NESTING = 10


class ScriptError(ValueError):
    pass


@dataclass(frozen=True)
class Step:
    verb: str
    argument: str

    def __str__(self) -> str:
        return f"{self.verb} {self.argument}"

    @property
    def calls_tool(self) -> bool:
        return self.verb in ("sh", "bg", "agents", "tool")


def parse(text: str, library: Mapping[str, str]) -> list[Step]:
    """The flat list of steps. It always ends in `say`, which is what ends the turn."""
    steps = _expand(text, library, MAX_NESTING)
    return steps if steps and steps[-1].verb == "say" else [*steps, Step("say", LAST_WORDS)]


def tool_calls(step: Step) -> list[tuple[str, Any]]:
    """The name and the input of each tool that the step calls."""
    first, _, rest = step.argument.partition(" ")
    match step.verb:
        case "sh":
            return [("Bash", {"command": step.argument})]
        case "bg":
            return [("Bash", {"command": step.argument, "run_in_background": True})]
        case "agents":
            return [("Agent", _agent(n, rest)) for n in range(1, int(first) + 1)]
        case "continue":
            ids = step.argument.split()
            return [
                ("SendMessage", {"to": agent, "summary": "Go on", "message": "Go on."})
                for agent in ids
            ]
        case "tool":
            return [(first, json.loads(rest or "{}"))]
    return []


def _agent(number: int, script: str) -> dict[str, str]:
    steps = script.replace(AGENT_THEN, THEN).replace("{n}", str(number))
    return {
        "subagent_type": "general-purpose",
        "description": f"Drill agent {number}",
        # Subagents share their parent's conversation id, so only this tag tells them apart.
        "prompt": f"{AGENT_PROMPT}-{uuid.uuid4().hex[:8]} {steps}",
    }


def _expand(text: str, library: Mapping[str, str], depth: int) -> list[Step]:
    steps = []
    for part in text.split(THEN):
        verb, _, argument = part.strip().partition(" ")
        if verb != "play":
            steps += _read(Step(verb, argument))
        elif argument in library and depth:
            steps += _expand(library[argument], library, depth - 1)
        else:
            raise ScriptError(f"cannot play {argument!r}: it is not registered, or plays itself")
    return steps


def _read(step: Step) -> list[Step]:
    try:
        match step.verb:
            case "repeat":
                count, command = step.argument.split(" ", 1)
                numbers = range(1, int(count) + 1)
                return [Step("sh", command.replace("{i}", str(i))) for i in numbers]
            case "agent":
                return [Step("agents", f"1 {step.argument}")]
            case "slow" if float(step.argument) >= 0:
                return [step]
            case "fail" if step.argument in FAILURES:
                return [step]
            case "say" | "gate" if step.argument:
                return [step]
            case _ if step.argument and tool_calls(step):
                return [step]
    except ValueError as error:
        raise ScriptError(f"cannot read the step '{step}': {error}") from None
    raise ScriptError(f"cannot read the step '{step}'")
