"""Twins whose user is a program on the Python SDK. It must be told the same by both."""

import json
import random
import re
import shutil
from collections.abc import Sequence

from ccswitch_core.actions import MoveKind
from ccswitch_io.drill.rig import Rig
from simulations.programs.conversation import Conversation
from simulations.twins.runs import Run
from simulations.twins.trial import Result, contrast

FIRST = "with the SDK"
_TURNS = {
    "words": "say hello",
    "tools": "repeat 3 echo {i} >>ran",
    "own tool": 'tool mcp__own__note {"word": "noted"}',
    "guarded": "sh echo forbidden >>ran",
    "write": 'tool Write {"file_path": "written-{n}", "content": "text"}',
}
_CALLS = [
    *(f"set_model {name}" for name in ("opus", "haiku", "sonnet")),
    *(f"set_permission_mode {name}" for name in ("acceptEdits", "dontAsk", "default")),
]
_COMMANDS = ["/clear", "/compact", "/model opus"]
_IN_ITS_RIG = re.compile(r"/\S*\.jsonl")
_PRESSURES = {"warm": 0.85, "hot": 0.93, "wall": 1.0}


def draw(seed: int) -> Run:
    """`hot tools` is a turn that begins with a wait, during which its account is filled."""
    chance = random.Random(seed)
    steps = chance.choices([*_TURNS, *_TURNS, *_CALLS, *_COMMANDS], k=6)
    for _ in range(3):
        pressed = f"{chance.choice([*_PRESSURES])} {chance.choice([*_TURNS, 'interrupt'])}"
        steps.insert(chance.randrange(len(steps) + 1), pressed)
    return (FIRST, "words", *steps, "guarded", "write")


def run(steps: Sequence[str]) -> Result:
    with Rig() as one, Rig() as other:
        token = {"CLAUDE_CODE_OAUTH_TOKEN": one.api.add("only").token}
        other.add_accounts(*(f"account{n}" for n in range(len(steps))))
        other.configure(max_heals_per_day=len(steps))
        plain = Conversation(one, shutil.which("claude") or "", token)
        managed = Conversation.through_the_shim(other)
        aspect, detail = None, ""
        try:
            for n, step in enumerate(steps[1:]):
                _take(step, n, plain, managed)
                theirs, ours = _aspects(plain), _aspects(managed)
                if aspect := next((name for name in theirs if theirs[name] != ours[name]), None):
                    detail = f"after {step}:\n{contrast(theirs[aspect], ours[aspect])}"
                    break
        except AssertionError as stuck:
            aspect, detail = "progress", str(stuck)
        moves = [line["event"] for line in other.log(*(kind.value for kind in MoveKind))]
        return Result(moves, aspect, detail)


def _take(step: str, n: int, plain: Conversation, managed: Conversation) -> None:
    kind, _, rest = step.partition(" ")
    for twin in (plain, managed):
        if kind.startswith("set_"):
            twin.call(kind, rest)
        elif kind not in _PRESSURES:
            twin.turn(step if step in _COMMANDS else f"drill {_TURNS[step]}".replace("{n}", str(n)))
        else:
            _under_pressure(twin, n, rest, _PRESSURES[kind] if twin is managed else None)


def _under_pressure(twin: Conversation, n: int, then: str, use: float | None) -> None:
    rig, wait = twin.rig, f"sh touch began-{n}; until [ -e go-{n} ]; do sleep 0.1; done"
    twin.begin(f"drill {wait} -> {_TURNS.get(then, 'say never')}".replace("{n}", str(n)))
    rig.wait((rig.work / f"began-{n}").exists, "the tool")
    if use:
        rig.api[str(rig.api.requests(kind="main")[-1].account)].use_5h = use
        if use < 1:
            rig.tick("--full")
    twin.call("interrupt") if then == "interrupt" else (rig.work / f"go-{n}").touch()
    twin.finish()


def _aspects(twin: Conversation) -> dict[str, object]:
    files = [path for path in sorted(twin.rig.work.iterdir()) if path.is_file()]
    last = twin.rig.api.requests(kind="main", status=200)[-1]
    told = [_IN_ITS_RIG.sub("", json.dumps(each)) for each in twin.events]
    return {
        "what the program is told": [each for each in told if "answered" not in each],
        "files": [(path.name, path.read_text()) for path in files],
        "request": (last.model, last.tools),
        "history": [text for text in last.user_texts if text.startswith("drill ")],
    }
