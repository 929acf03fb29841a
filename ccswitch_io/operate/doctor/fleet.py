"""The running sessions: their hooks, their transcripts, their alerts, and those not managed."""

from collections.abc import Iterator
from pathlib import Path

from ccswitch_core.actions import Reason
from ccswitch_core.rules import alerts
from ccswitch_core.state import Session, State, Trouble
from ccswitch_core.units import span
from ccswitch_io.base import files
from ccswitch_io.base.clock import now_ms
from ccswitch_io.client import rows, transcript
from ccswitch_io.client.locate import transcript_of
from ccswitch_io.client.rows import Fields
from ccswitch_io.ipc import mailbox
from ccswitch_io.operate import shim, unmanaged
from ccswitch_io.operate.doctor.findings import Finding, Level, ok, problem, warning
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home
from ccswitch_io.ui.output import counted

_DRIFT = "upgrade ccswitch; if that does not help, report this with `claude --version`"
# Other checks say more about these.
_TOLD_ELSEWHERE = ("token-", "broken:config", f"{Reason.UNKNOWN_ERROR}:")
_ALERTS = {
    "all-spent": (Level.WARNING, "wait, or: ccswitch account add NAME"),
    "nowhere-better": (Level.WARNING, "wait, or: ccswitch account add NAME"),
    "relaunch-failed": (Level.PROBLEM, "resume it, or: ccswitch dismiss relaunch-failed"),
    "probe-failing": (Level.PROBLEM, "check the network and any proxy, then: ccswitch-tick --full"),
    "probe-broken": (Level.PROBLEM, "set probe_model in the config to a current Haiku model"),
    "failed-resumes": (Level.PROBLEM, "ccswitch resume"),
    "broken": (Level.PROBLEM, "run `ccswitch-tick`, and see whether it lasts"),
    "sessions-lost": (Level.WARNING, "ccswitch restore"),
    "restore-failed": (Level.PROBLEM, "put that right, then see: ccswitch restore"),
    "pool-account": (Level.PROBLEM, "correct the pool's accounts in the config, or add that one"),
    "wrong-account": (Level.PROBLEM, "remove what outranks the token, and start it again"),
}
# By the client's word for what started it: who that is, and how it is sent to the shim.
_CALLERS = {
    "sdk-py": ("the Python SDK", 'give it ClaudeAgentOptions(cli_path="{}")'),
    "sdk-ts": ("the TypeScript SDK", 'give it the option pathToClaudeCodeExecutable: "{}"'),
    "claude-vscode": ("VS Code", 'set "claudeCode.claudeProcessWrapper": "{}"'),
}
_ANY_CALLER = ("a program", "have it run {} as its `claude`")


def of_hooks(home: Home, state: State) -> Iterator[Finding]:
    for session in state.sessions.values():
        path = launches.folder_of(home, session.launch) / mailbox.FAILURE
        if at_ms := files.changed_ms(path):
            cause = str(files.read_object(path).get("traceback")).strip().rpartition("\n")[2]
            text = f"a hook of {session.label} failed {span(now_ms() - at_ms)} ago: {cause[:200]}"
            yield warning(text, f"if it comes back, report the traceback in {path}")


def of_transcripts(home: Home, state: State) -> Iterator[Finding]:
    for session in state.sessions.values():
        fault = session.run.turn.error
        if fault and fault.trouble is Trouble.UNKNOWN:
            text = f"{session.label} met an error that ccswitch does not know: {fault.row.text}"
            yield problem(text, f"look at its screen. If that is a limit, {_DRIFT}")
        elif (path := _transcript(home, session)) and _has_drifted(path):
            text = f"ccswitch knows no message in the transcript of {session.label}"
            yield problem(f"{text}, so it would not see a wall there ({path})", _DRIFT)


def _transcript(home: Home, session: Session) -> Path | None:
    folder = launches.folder_of(home, session.launch)
    if session.conversation and (record := launches.record(folder)):
        return transcript_of(folder, record, session.conversation)
    return None


def _has_drifted(path: Path) -> bool:
    """The client makes the file at the first message, so one with rows has a message."""
    found = list(transcript.backwards(path, 0, path.stat().st_size))
    # One whole line is enough to judge by, even if it is not JSON any more.
    with path.open("rb") as file:
        has_rows = bool(found) or b"\n" in file.read(transcript.LIMIT_BYTES)
    return has_rows and not any(map(_is_message, found))


def _is_message(fields: Fields) -> bool:
    # After /clear or /rename there is only a local command, which `rows` rightly passes over.
    if fields.get("type") == "user" and "<command-name>" in str(fields.get("message")):
        return True
    if fields.get("subtype") == "local_command":
        return True
    return any(row.kind in transcript.OF_A_TURN for row in rows.reduce(fields, 0))


def of_alerts(state: State) -> Iterator[Finding]:
    for key, message in alerts.current(state).items():
        kind, _, subject = key.partition(":")
        if not key.startswith(_TOLD_ELSEWHERE):
            explain = f"ccswitch why {subject}" if subject else "ccswitch status"
            level, fix = _ALERTS.get(kind, (Level.PROBLEM, explain))
            yield Finding(level, message, fix)
    if state.paused:
        yield warning("moves are paused", "ccswitch resume")


def of_sessions(home: Home, state: State) -> Iterator[Finding]:
    yield ok(f"{counted(len(state.sessions), 'session')} managed")
    for client in unmanaged.find(home, state):
        text = f"{client.label} is not managed"
        if client.stray.entrypoint != "cli":
            caller, how = _CALLERS.get(client.stray.entrypoint, _ANY_CALLER)
            path = next(iter(shim.installed(home)), None)
            fix = how.format(path) if path else f"ccswitch shim install, then {how.format('SHIM')}"
            yield warning(f"{text}: {caller} has started it past the gate", fix)
        elif pane := client.stray.pane:
            yield warning(f"{text}, so a limit would stop it", f"ccswitch adopt {pane}")
        else:
            fix = "quit it, and run: ccswitch exec -- claude --resume"
            yield warning(f"{text}, and is outside tmux", fix)
