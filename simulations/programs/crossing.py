"""An SDK program with a guard, a tool of its own and subagents crosses a hard move and a wall."""

import json
import sys
from pathlib import Path

from ccswitch_core.actions import MoveKind
from ccswitch_io.drill.rig import Rig

_HERE, _NODE = Path(__file__).parent, Path(sys.prefix) / "node"
COMMANDS = {
    "python": [sys.executable, str(_HERE / "agent.py")],
    "typescript": [str(_NODE / "node"), str(_HERE / "agent.mjs"), str(_NODE / "node_modules")],
}


def is_installed(language: str) -> bool:
    return Path(COMMANDS[language][0]).exists()


def _note(word: str) -> str:
    return f'tool mcp__own__note {{"word": "{word}"}}'


def _agents(stage: str) -> str:
    """Two subagents that are in the middle of their work until the file `stage` is made."""
    waits = f"touch {stage}.{{n}}; until [ -e {stage} ]; do sleep 0.1; done"
    steps = [f"sh echo {stage}{{n}}a >>ran; {waits}", _note(f"{stage}{{n}}b")]
    return "agents 2 " + " => ".join([*steps, f"sh echo {stage}{{n}}c >>ran", "say over"])


def cross(rig: Rig, language: str) -> list[str]:
    """What went wrong, if anything did."""
    for name, use in (("alpha", 0.1), ("beta", 0.3), ("gamma", 0.5)):
        rig.add_account(name, use_5h=use)
    rig.ccswitch("shim", "install", "--dir", str(rig.bin))
    guarded = [
        "sh echo forbidden >>ran",
        *["sh unwanted; echo unwanted >>ran"] * (language != "python"),
    ]
    steps = [_note("1"), *guarded]
    for stage, word in (("hard", "2"), ("wall", "3")):
        waits = f"sh until [ -e {stage} ]; do sleep 0.1; done"
        steps += [_agents(stage), waits, _note(word), *guarded]
    prompt = rig.api.script("crossing", *steps, "say done")
    program = rig.spawn(*COMMANDS[language], str(rig.bin / "claude"), prompt)
    for stage, account, use in (("hard", "alpha", 0.93), ("wall", "beta", 1.0)):
        rig.wait(lambda s=stage: len([*rig.work.glob(f"{s}.*")]) == 2, f"the {stage} subagents")  # type: ignore[misc]
        rig.api[account].use_5h = use
        if stage == "hard":
            rig.tick("--full")
        (rig.work / stage).touch()
    rig.wait(lambda: program.poll() is not None, "the program to end")
    out, errors = program.communicate()
    events = [json.loads(line) for line in out.splitlines()]
    results = [each for each in events if each["event"] == "result"]
    by_agents = [f"{s}{n}{part}" for s in ("hard", "wall") for n in "12" for part in "abc"]
    moves = rig.log(*(kind.value for kind in MoveKind))
    found = {
        "exit": ((program.returncode, errors), (0, "")),
        "calls": (sorted((rig.work / "ran").read_text().split()), ["1", "2", "3", *by_agents]),
        "guard": (events.count({"event": "denied"}), 3),
        "callback": (events.count({"event": "permitted", "tool": "mcp__own__note"}), 7),
        "errors": ([e for e in events if e["event"] == "error" or e.get("is_error")], []),
        "answer": ([each["text"] for each in results[:1]], ["done"]),
        "moves": ([each["to"] for each in moves], ["beta", "gamma"]),
        "first move": ([each["event"] for each in moves[:1]], ["hard-switch"]),
        "walls": (
            {each.account for each in rig.api.requests(status=429) if each.is_turn},
            {"beta"},
        ),
    }
    return [f"{name}: {seen}, not {due}" for name, (seen, due) in found.items() if seen != due]
