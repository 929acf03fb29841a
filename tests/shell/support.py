"""What the shell's tests share."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from hypothesis import strategies as st

from ccswitch_core.actions import Place
from ccswitch_core.events import PlaceRequested, Tick
from ccswitch_core.facts import Launch
from ccswitch_io.adapters import processes
from ccswitch_io.base.clock import now_ms
from ccswitch_io.loop import effects
from ccswitch_io.loop.step import step

SAMPLES = Path(__file__).parent.parent / "fixtures" / "client"
TOKEN = "sk-ant-oat01-madeup-" + "Ab3_x-9Z" * 11

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)


class Result(NamedTuple):
    returncode: int
    stdout: str
    stderr: str


def sample(name):
    return json.loads((SAMPLES / name).read_bytes())


def complaint(result, code=2):
    """The one line with which a command gave up."""
    assert (result.returncode, result.stdout) == (code, "")
    (line,) = result.stderr.splitlines()
    assert line.startswith("ccswitch: ")
    return line


def put(path, **fields):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(fields))


def git(folder, *words):
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    subprocess.run(["git", *author, *map(str, words)], cwd=folder, check=True, capture_output=True)


def on_disk(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def tick(home, full=False):
    return effects.settle(home, step(home, [Tick(full=full)]))


def occupy(home, account=None):
    """Places a session whose process is the test's own, with no request made."""
    launch = Launch(
        session=os.urandom(4).hex(),
        number=1,
        pid=os.getpid(),
        birth=processes.birth(os.getpid()),
        at_ms=now_ms(),
        folder=os.path.expanduser("~/work"),
        fixed="it is not Claude Code",
    )
    actions = step(home, [PlaceRequested(launch=launch, account=account, final=True)]).actions
    return next(action for action in actions if isinstance(action, Place))


@st.composite
def mangled(draw, value):
    """The JSON value with one part, at any depth, dropped or replaced by anything."""
    if not (isinstance(value, dict | list) and value and draw(st.integers(0, 5))):
        return draw(JSON)
    changed = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if draw(st.integers(0, 5)):
        changed[key] = draw(mangled(value[key]))
    else:
        del changed[key]
    return changed


class FakeClient:
    """A `claude` that only writes down how it was started."""

    def __init__(self, rig):
        self._record = rig.root / "started.json"
        rig.program(
            "claude",
            f"#!{sys.executable} -IS\n"
            "import json, os, sys\n"
            "seen = {'parent': os.getppid(), 'argv': sys.argv[1:], 'env': dict(os.environ)}\n"
            f"with open({str(self._record)!r}, 'w') as file:\n"
            "    json.dump(seen, file)\n",
        )

    @property
    def started(self):
        return self._record.exists() and json.loads(self._record.read_bytes())

    @property
    def token(self):
        return self.started["env"].get("CLAUDE_CODE_OAUTH_TOKEN")

    @property
    def settings(self):
        argv = self.started["argv"]
        assert [word for word in argv if word.startswith("--settings")] == ["--settings"]
        return json.loads(Path(argv[argv.index("--settings") + 1]).read_bytes())
