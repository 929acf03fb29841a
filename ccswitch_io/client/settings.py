"""The one `--settings` value that carries ccswitch's hooks. No file of the user's is changed."""

from __future__ import annotations

import json
import re
import shlex
from pathlib import Path

from ccswitch_core.hook_rules import ANSWER_MS, REFRESH_S
from ccswitch_core.tuning import Tuning
from ccswitch_core.units import SECOND
from ccswitch_io.base import files
from ccswitch_io.base.objects import as_object
from ccswitch_io.client import choices, environment, program, sources, status_line
from ccswitch_io.client.hooks import FILE_TOOLS, HOOKS, SKILL
from ccswitch_io.client.route import KEY_HELPER, Route
from ccswitch_io.client.sources import Scope, Settings
from ccswitch_io.errors import Problem, describe
from ccswitch_io.ipc import mailbox
from ccswitch_io.store import installation, launches
from ccswitch_io.store.launches import Record

HOOK_TIMEOUT_S = 10
_HOOKS = (
    *HOOKS,
    *("PostToolBatch", "ConfigChange", "PreModelSwitch", "PostModelSwitch", "PermissionRequest"),
    "PreCompact",
)
_MODEL = "ANTHROPIC_MODEL"
_NO_TOOLS = "ccswitch: no tool runs in this session until the user sends a prompt."
# Keeps the client from reporting a hook that was held for a move as failed.
_TRAP = "trap 'exit 0' TERM HUP"
# Linux takes no argument over 128 KiB.
_COMMAND_BYTES = 96 * 1024
# The client must not give up on a hook before the deadline of its hold.
_HOLDS_S = {
    "PostToolBatch": Tuning().parked_hold_ms // SECOND + 600,
    "UserPromptSubmit": (Tuning().prompt_hold_ms + ANSWER_MS) // SECOND,
    "PreCompact": ANSWER_MS // SECOND,
}
_AGENT_VIEW, _NO_AGENT_VIEW = "disableAgentView", "CLAUDE_CODE_DISABLE_AGENT_VIEW"
_ANCHORED_RULE = re.compile(r"^(Read|Edit|Write|MultiEdit|NotebookEdit|Glob|Grep)\(/(?!/)")


def given(value: str | None, folder: str) -> Settings:
    """The user's own `--settings`: JSON, or the name of a file."""
    if value is None:
        return {}
    inline = value.lstrip().startswith("{")
    path = Path(folder, "" if inline else value)
    try:
        settings = json.loads(value) if inline else files.read_json(path)
    except OSError as error:
        raise Problem(f"--settings: {describe(error)}") from None
    except (ValueError, RecursionError) as error:
        raise Problem(f"--settings is not valid JSON: {error}") from None
    if not isinstance(settings, dict):
        raise Problem("--settings must be a JSON object")
    hooks = settings.get("hooks", {})
    if not isinstance(hooks, dict) or not all(isinstance(each, list) for each in hooks.values()):
        raise Problem("--settings must have a list for each of its hooks")
    return _anchored(settings, path if inline else path.parent)


def without_credentials(settings: Settings) -> Settings:
    if "env" not in settings:
        return settings
    return {**settings, "env": environment.without_credentials(as_object(settings["env"]))}


def _anchored(settings: Settings, root: Path) -> Settings:
    """The settings with each rule like `Read(/x)` made absolute, so our copy means the same."""
    permissions = as_object(settings.get("permissions"))
    literal = re.sub(r"[\[\]*?\\]", r"\\\g<0>", str(root).rstrip("/"))
    for kind in ("allow", "ask", "deny"):
        if isinstance(permissions.get(kind), list):
            permissions[kind] = [
                _ANCHORED_RULE.sub(lambda found: f"{found[1]}(/{literal}/", str(rule))
                for rule in permissions[kind]
            ]
    return settings


def write(launch: Path, record: Record, route: Route, auto_continue: bool) -> str:
    """Merges our hooks into the user's `--settings`, in a private file, and returns its path."""
    own = json.loads(record.settings)
    # If ccswitch is uninstalled under a running session, exit status 2 would block its turns.
    command = f"{_TRAP}; {installation.hook(launch)} || true"
    hooks = dict(own.get("hooks", {}))
    # Only pools need this one, and the client shows its command to a program after `/compact`.
    unneeded = {"PreCompact"} if record.headless and not mailbox.CHECKED.exists(launch) else ()
    for name in (name for name in _HOOKS if name not in unneeded):
        # A stream's prompt may wait behind a turn that waits for room.
        like = "PostToolBatch" if record.streamed and name == "UserPromptSubmit" else name
        timeout_s = _HOLDS_S.get(like, 0) + HOOK_TIMEOUT_S
        _add_hook(hooks, name, command, timeout=timeout_s)
    if mailbox.CHECKED.exists(launch):
        _add_hook(hooks, "PreToolUse", command, FILE_TOOLS, timeout=2 * HOOK_TIMEOUT_S)
    if (unarmed := launch / mailbox.UNARMED).exists():
        armed = f"rm -f {shlex.quote(str(unarmed))}"
        _add_hook(hooks, "UserPromptExpansion", armed, SKILL[1:])
    stops = [launch / name for name in mailbox.HALTING]
    client = program.find(record.command[0], record.env, record.folder)
    if mailbox.ids_of(launch)["launch"] > 1 or program.may_wrap(client):
        # The model answers a `!` command with no prompt, and so with no hook before it.
        found = " || ".join(f"[ -e {shlex.quote(str(path))} ]" for path in stops)
        deny = f"if {found}; then echo '{_NO_TOOLS}' >&2; exit 2; fi"
        _add_hook(hooks, "PreToolUse", deny)
    for part in sorted(launch.glob(f"{mailbox.BRIEF_PART}*")):
        once = f"{{ cat {shlex.quote(str(part))} && rm {shlex.quote(str(part))}; }} 2>&- || true"
        _add_hook(hooks, "UserPromptSubmit", once)
    # By the shell alone, which is done before any hook of the user's can ask `ccswitch moving`.
    ending = f'{{ true >{shlex.quote(str(launch / mailbox.ENDING))}"$CLAUDE_PID"; }} 2>&- || true'
    _add_hook(hooks, "SessionEnd", ending)
    fixed = _fixed_variables(client, route)
    merged = {
        "autoContinueAtUsageLimit": auto_continue,
        **_agent_view(route),
        **own,
        "hooks": hooks,
        "statusLine": _status_line(launch, own, route),
        KEY_HELPER: "",
        "env": {**as_object(own.get("env")), **fixed},
    }
    if launches.has_a_pool(launch):
        merged["teammateMode"] = "in-process"  # one in a pane would run on the user's own login
    if record.without_bypass:
        rules = as_object(own.get("permissions"))
        merged["permissions"] = {**rules, "disableBypassPermissionsMode": "disable"}
    routing = (environment.ADDRESS, *environment.OUTRANKING)
    _watch(launch, record, route, [name for name in routing if name not in fixed])
    path = launches.settings_of(launch)
    files.write_object(path, merged)
    return str(path)


def _agent_view(route: Route) -> Settings:
    """Turns the agent view off unless the user chose it, since its workers cannot be moved."""
    chosen = any(
        _AGENT_VIEW in each.settings or _NO_AGENT_VIEW in each.env for each in route.sources
    )
    wanted = route.given is not None and route.given.has("--bg", "--background")
    return {} if chosen or wanted else {_AGENT_VIEW: True}


def _fixed_variables(client: str | None, route: Route) -> dict[str, str]:
    """The variables to set in our `--settings`, so that no later edit of a file changes them."""
    # Only the keys that a file sets: tools inherit an empty key, and an SDK would try to use it.
    in_files = {key.what for key in route.outranking if key.source.scope is not Scope.SHELL}
    fixed = {name: "" for name in environment.OUTRANKING if name in in_files}
    named = sources.setter(route.sources, environment.ADDRESS)
    # A key that is turned off may belong to an address that a wrapper sets.
    keyed = route.outranking or route.taken_out
    # And such an address must not be overruled unseen.
    is_wrapper = program.script(client)
    if named or keyed or not is_wrapper:
        fixed[environment.ADDRESS] = route.address
    return fixed


def _watch(launch: Path, record: Record, route: Route, guarded: list[str]) -> None:
    """Writes down what the hooks need to find the client's settings files and its terminal."""
    env, named = route.sources[0].env, sources.setter(route.sources, _MODEL)
    watch: mailbox.Watch = {
        "config_dir": str(environment.config_dir(env, route.folder)),
        "home": str(environment.home(env)),
        "folder": route.folder,
        "sources": sources.chosen(route.given),
        "guarded": guarded,
        "added": route.given.added_folders(route.folder) if route.given else [],
        "mode": record.mode,
        "without_bypass": record.without_bypass,
        # A wrapper's `--settings` count unless the user's own follow them.
        "settings": None if choices.has_own_settings(record) else str(launches.settings_of(launch)),
        "terminal": record.terminal,
        "capture": _capture(record),
        "prompt_given": bool(route.given and (route.given.plain or route.given.ambiguous)),
        "model": (named.env[_MODEL] if named else None) or sources.setting(route.sources, "model"),
    }
    mailbox.WATCH.write(launch, watch)


def _capture(record: Record) -> list[str] | None:
    pane = record.env.get("TMUX_PANE")
    if not (record.tmux and record.socket and pane):
        return None
    return [record.tmux, "-u", "-S", record.socket, "capture-pane", "-p", "-e", "-t", pane]


def _status_line(launch: Path, own: Settings, route: Route) -> Settings:
    """Our `statusLine` setting. It replaces the user's, so our command runs theirs."""
    if flagged := as_object(own.get("statusLine")):
        mailbox.OWN_STATUS_LINE.write(launch, flagged)
    theirs = as_object(sources.setting(route.sources, "statusLine"))
    refresh_s = min(status_line.interval_s(theirs) or REFRESH_S, REFRESH_S)
    command = _status_command(launch, status_line.command_of(theirs))
    return {**theirs, "type": "command", "command": command, "refreshInterval": refresh_s}


def _status_command(launch: Path, theirs: str | None) -> str:
    """Our status line's command, which falls back to the user's if ccswitch has been removed.

    A hook that has read its input exits 0, so the shell runs theirs only with the input unread.
    """
    ours, quoted = installation.hook(launch), shlex.quote(theirs or "")
    # The client could not start a command with either fault, and ours would be lost with it.
    if not theirs or "\0" in theirs or len(quoted.encode(errors="replace")) > _COMMAND_BYTES:
        return f"{_TRAP}; {ours} || true"
    # The hook finds theirs through that folder.
    return f"{_TRAP}; [ -d {shlex.quote(str(launch))} ] && {ours} || exec /bin/sh -c {quoted}"


def _add_hook(
    hooks: dict[str, list[object]], event: str, command: str, matcher: str = "", **fields: float
) -> None:
    """Put a command after the hooks that an event already has."""
    group = {"hooks": [{"type": "command", "command": command, **fields}]}
    hooks[event] = [*hooks.get(event, []), {"matcher": matcher, **group} if matcher else group]
