"""A large fleet to put load on a tick.

Two hundred real clients do not fit on one machine. Each of these went through the real gate and is
a real process, with a registry entry, a transcript and a meter like a busy client's.
"""

import itertools
import json
import os
import uuid
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from ccswitch_io.base.clock import now_ms, rfc3339
from ccswitch_io.drill.rig import Rig, gate
from ccswitch_io.hook import meter

CALLS_A_MINUTE = 6
_AT_ONCE = 4
_ids = itertools.count()


class Crowd:
    def __init__(self, rig: Rig, sessions: int, accounts: int) -> None:
        self.rig = rig
        rig.add_accounts(*(f"account{n}" for n in range(accounts)), use_5h=0.2, use_7d=0.1)
        rig.tick("--full")
        # Given no arguments of its own, it ends at once, which is how the gate is timed.
        rig.program("claude", '#!/bin/sh\ncase "$*" in *stay) exec sleep 3600;; esac\n')
        for count in range(1, sessions + 1):
            rig.spawn(*gate("stay"))
            if count % _AT_ONCE == 0 or count == sessions:
                rig.wait(partial(self._has_started, count), "the gates")
        self.transcripts = {
            line["launch"]["session"]: self._start(line) for line in rig.log("placed")
        }
        self._accounts = {line["launch"]["session"]: line["account"] for line in rig.log("placed")}
        self._replies = 0

    def _has_started(self, count: int) -> bool:
        return len(list(self.rig.ccswitch_home.glob("settings/*.json"))) >= count

    def _start(self, placed: dict[str, Any]) -> Path:
        conversation, folder = str(uuid.uuid4()), self.rig.client.folder
        entry = {"sessionId": conversation, "status": "busy", "startedAt": now_ms()}
        (folder / "sessions").mkdir(exist_ok=True)
        (client,) = psutil.Process(placed["launch"]["pid"]).children()
        (folder / "sessions" / f"{client.pid}.json").write_text(json.dumps(entry))
        slug = "".join(char if char.isalnum() else "-" for char in str(self.rig.work))
        path = folder / "projects" / slug / f"{conversation}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_row("user", "a task") + _calls(100))
        return path

    def work(self) -> None:
        """A minute of every session being busy."""
        self._replies += 1
        for session, path in self.transcripts.items():
            with path.open("a") as transcript:
                transcript.write(_calls(CALLS_A_MINUTE))
            launch = self.rig.ccswitch_home / "launches" / f"{session}.1"
            meter.take(str(launch), self.status_line(session))

    def status_line(self, session: str) -> dict[str, Any]:
        account = self.rig.api[self._accounts[session]]
        return {
            "session_id": self.transcripts[session].stem,
            "model": {"id": "claude-sonnet-5-6"},
            "cost": {"total_api_duration_ms": next(_ids)},
            "rate_limits": {
                "five_hour": {
                    "used_percentage": 20 + self._replies / 10,
                    "resets_at": int(account.reset_5h),
                },
                "seven_day": {"used_percentage": 10, "resets_at": int(account.reset_7d)},
            },
        }

    def grow_transcripts(self, size: int) -> None:
        block = _calls(1000).encode()
        for path in self.transcripts.values():
            with path.open("ab") as transcript:
                while transcript.tell() < size:
                    transcript.write(block)
        os.sync()


def _row(kind: str, content: object, **message: object) -> str:
    fields = {
        "type": kind,
        "uuid": str(uuid.uuid4()),
        "timestamp": rfc3339(now_ms()),
        "message": {"content": content, **message},
    }
    return json.dumps(fields) + "\n"


def _calls(count: int) -> str:
    """Tool calls with 4 KB of output each, and the bookkeeping that follows them."""
    rows = []
    for n in itertools.islice(_ids, count):
        call = {"type": "tool_use", "id": f"toolu_{n}", "name": "Bash", "input": {"command": "ls"}}
        result = {"type": "tool_result", "tool_use_id": f"toolu_{n}", "content": "x" * 4000}
        rows += [_row("assistant", [call], model="claude-sonnet-5-6"), _row("user", [result])]
        rows += ['{"type":"last-prompt","lastPrompt":"a task"}\n'] * 2
    return "".join(rows)
