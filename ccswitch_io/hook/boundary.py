"""The two moments when a hook can keep a request back, so that a move loses nothing.

One comes after each batch of tools, and the other at the prompt that begins a turn.
"""

from __future__ import annotations

import os
import time

from ccswitch_core import hook_rules
from ccswitch_io.base.objects import as_name, as_objects
from ccswitch_io.hook import fence, keys, meter, owner, question, tasks
from ccswitch_io.hook.statusline import parked_until
from ccswitch_io.ipc import mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object

# How the prompts begin that the client sends for a task, a teammate or a channel.
_REPORTS = ("<task-", "<teammate-", "<cross-session-", "<channel")


def arrive(launch: str, payload: Object, hint: Object) -> Object | None:
    """Returns when the thread may go on, with what the client should be told."""
    if not payload.get("agent_id") and _is_out_of_turns(launch):
        return {"continue": False, "stopReason": "ccswitch: this turn has reached its limit."}
    hint, unchecked = fence.check(launch, payload, hint)
    if order := _wait_for_a_move(launch, payload, hint):
        return order
    # A subagent that is told to stop is reported as finished, so one is only ever held.
    while payload.get("agent_id") and fence.barred(launch, payload) and _client_runs():
        time.sleep(10 * question.POLL_S)
    if not payload.get("agent_id") and (why := unchecked or fence.barred(launch, payload)):
        mailbox.write(f"{launch}/{mailbox.REFUSED}", {"why": why})
        return {"continue": False, "stopReason": f"ccswitch: this turn is stopped, since {why}."}
    return None


def _is_out_of_turns(launch: str) -> bool:
    """Counts down what a stream's continued turn has left of its limit. The relay ends that."""
    if not (limit := mailbox.read(path := f"{launch}/{mailbox.TURNS_LEFT}")):
        return False
    mailbox.write(path, {**limit, "left": limit["left"] - 1})
    return bool(limit["left"] <= 1)


def after_a_failed_turn(launch: str, prompt: str) -> None:
    """Keeps a program's prompt off the disk while the turn before it may yet be continued.

    The relay can then give it to the next client, for a turn of its own.
    """
    if os.path.exists(path := f"{launch}/{mailbox.UNSETTLED}") and not prompt.startswith(_REPORTS):
        import fcntl

        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)


def _wait_for_a_move(launch: str, payload: Object, hint: Object) -> Object | None:
    if not hint:
        return None
    agent, calls = as_name(payload.get("agent_id")), as_objects(payload.get("tool_calls"))
    _note_background(launch, payload, calls)
    keys.keep_draft(launch)
    if not agent:
        owner.note_turn(launch, payload)
    figures = mailbox.read(f"{launch}/{mailbox.METER}")
    unread, now_ms = meter.unread(launch), mailbox.now_ms()
    if limit_ms := hook_rules.stall_ms(figures, hint, unread, now_ms, subagent=bool(agent)):
        figures = _stall(launch, agent, figures, limit_ms)
        hint, now_ms = mailbox.read(f"{launch}/{mailbox.HINT}"), mailbox.now_ms()
    meter.count_request(launch)
    if not hook_rules.asks_at_boundary(figures, hint, now_ms):
        return None
    tools = list(filter(as_name, (call.get("tool_use_id") for call in calls)))
    return _hold(launch, {"agent": agent, "tools": tools})


def at_prompt(launch: str, prompt: str, hint: Object) -> Object | None:
    """Returns when the prompt may go on or, if it is stopped for a move, with the order to stop."""
    figures = mailbox.read(f"{launch}/{mailbox.METER}")
    asks = hint and hook_rules.asks_at_prompt(figures, hint, mailbox.now_ms())
    if not (asks and is_plain(prompt)):
        return None
    copy = _keep_a_copy(launch, prompt)
    order = _hold(launch, {"prompt": True})
    if _client_runs():
        os.unlink(copy)
    return order


def _keep_a_copy(launch: str, prompt: str) -> str:
    """The client writes a prompt nowhere until its hooks return, and may be killed before that."""
    folder = f"{mailbox.state_of(launch)}/screens"
    os.makedirs(folder, 0o700, exist_ok=True)
    path = f"{folder}/{os.path.basename(launch)}.prompt.txt"
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    with open(fd, "w", encoding="utf-8", errors="replace") as file:
        file.write(prompt)
    return path


def _client_runs() -> bool:
    try:
        os.kill(owner.caller() or os.getppid(), 0)
    except ProcessLookupError:
        return False
    return True


def is_plain(prompt: str) -> bool:
    """False for a slash command, which a stop would leave unexpanded, and for a task's report.

    A path, such as that of a file dropped on the terminal, is no command. A skill of a subfolder
    is one, and has a colon in its name, as in `/apps/web:deploy`.
    """
    first = [*prompt.split(maxsplit=1), ""][0]
    is_command = first.startswith("/") and "/" not in first.rpartition(":")[2][1:]
    return not (is_command or first.startswith(_REPORTS))


def _note_background(launch: str, payload: Object, calls: list[Object]) -> None:
    """Until the turn ends, no other hook says which tasks it has begun or stopped."""
    news: list[Object] = [{}] if any(map(tasks.leaves_a_shell, calls)) else []
    if begun := tasks.at_boundary(launch, calls):
        news.append({"tasks": begun})
    news += [{"hook": "agent-stop", "agent": task} for task in tasks.stopped_by(calls)]
    for fields in news:
        mailbox.spool(
            mailbox.state_of(launch), owner.event(launch, "shell-start", payload) | fields
        )


def _stall(launch: str, agent: str | None, figures: Object, limit_ms: int) -> Object:
    """Waits for the next reading, and gives the meter as it then is."""
    path, started = f"{launch}/{mailbox.METER}", time.monotonic()
    latest, gave_up = figures, True
    while gave_up and _ms_since(started) < limit_ms:
        time.sleep(question.POLL_S)
        latest = mailbox.read(path)
        gave_up = latest.get("reading") == figures.get("reading")
    if gave_up:
        # Replies carry no figures, or the status line does not run. Stall no more until one does.
        mailbox.write(path, {**latest, "silent": True})
    stall = {"waited_ms": _ms_since(started), "agent": agent, "gave_up": gave_up}
    mailbox.spool(mailbox.state_of(launch), {"event": "stalled", **mailbox.ids_of(launch), **stall})
    return latest


def _hold(launch: str, fields: Object) -> Object | None:
    if question.is_muted(launch):
        return None
    asked = question.Question(launch, fields)
    try:
        return _obey(asked)
    finally:
        asked.close()


def _obey(asked: question.Question) -> Object | None:
    while True:
        if stop := mailbox.read(f"{asked.launch}/{mailbox.STOP}{asked.name}"):
            return {"continue": False, "stopReason": stop["reason"]}
        match asked.order():
            case "go":
                return None
            case "unanswered":
                asked.mute()
                return None
            case "park":
                parked = parked_until(asked.hint)
                reason = f"ccswitch: this session has no room left, so it is {parked}. "
                return {"continue": False, "stopReason": reason + "Send any prompt to go on now."}
        time.sleep(asked.poll_s)


def _ms_since(monotonic_s: float) -> int:
    return int((time.monotonic() - monotonic_s) * 1000)
