"""The two moments when a hook can keep a request back, so that a move loses nothing.

One comes after each batch of tools, and the other at the prompt that begins a turn.
"""

from __future__ import annotations

import os
import time

from ccswitch_core import hook_rules
from ccswitch_io.base import clock, files
from ccswitch_io.base.objects import as_name, as_objects
from ccswitch_io.client import hooks, tasks
from ccswitch_io.hook import fence, halt, meter, owner, question
from ccswitch_io.ipc import mailbox
from ccswitch_io.terminal import keys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_core.present.hints import Hint
    from ccswitch_io.base.objects import Object


def after_tools(launch: str, payload: Object, hint: Hint) -> Object | None:
    """Holds the thread after its tools if need be. Returns the answer that stops it, or None."""
    is_subagent = bool(payload.get("agent_id"))
    if not is_subagent and _is_out_of_turns(launch):
        return hooks.stop("ccswitch: this turn has reached its limit.")
    hint, unchecked = fence.check(launch, payload, hint)
    if hint and (order := _wait_for_a_move(launch, payload, hint)):
        return order
    if is_subagent:
        # A subagent that is told to stop is reported as finished, so one is only ever held.
        while fence.barred(launch, payload) and owner.caller_runs():
            time.sleep(10 * question.POLL_S)
    elif why := unchecked or fence.barred(launch, payload):
        halt.note_turned_away(launch, why)
        return hooks.stop(f"ccswitch: this turn is stopped, since {why}.")
    return None


def limit_turns(launch: str, limit: mailbox.TurnsLeft) -> None:
    """Sets how many more batches of tools a stream's continued turn may run.

    A resumed client's own `--max-turns` would count from zero again.
    """
    mailbox.TURNS_LEFT.write(launch, limit)


def _is_out_of_turns(launch: str) -> bool:
    if not (limit := mailbox.TURNS_LEFT.read(launch)):
        return False
    limit_turns(launch, {**limit, "left": limit["left"] - 1})
    return limit["left"] <= 1


def _wait_for_a_move(launch: str, payload: Object, hint: Hint) -> Object | None:
    agent, calls = as_name(payload.get("agent_id")), as_objects(payload.get("tool_calls"))
    _note_background(launch, payload, calls)
    keys.keep_screen(launch)
    if not agent:
        owner.note_turn(launch, payload)
    figures, unread = mailbox.METER.read(launch), meter.unread(launch)
    if limit_ms := hook_rules.stall_ms(figures, hint, unread, clock.now_ms(), subagent=bool(agent)):
        _await_reading(launch, agent, figures.get("reading"), limit_ms)
        figures, hint = mailbox.METER.read(launch), mailbox.HINT.read(launch)
    meter.count_request(launch)
    if not hook_rules.asks_at_boundary(figures, hint, clock.now_ms()):
        return None
    tools = list(filter(as_name, (call.get("tool_use_id") for call in calls)))
    return _hold(launch, {"agent": agent, "tools": tools})


def _note_background(launch: str, payload: Object, calls: list[Object]) -> None:
    """Reports the tasks that these calls began or stopped, which no other hook says in mid-turn."""
    news: list[Object] = [{}] if any(map(tasks.leaves_a_shell, calls)) else []
    if begun := tasks.at_boundary(launch, calls):
        news.append({"tasks": begun})
    news += [{"hook": "agent-stop", "agent": task} for task in tasks.stopped_by(calls)]
    for fields in news:
        mailbox.spool(
            mailbox.state_of(launch), owner.event(launch, "shell-start", payload) | fields
        )


def _await_reading(launch: str, agent: str | None, last: Object | None, limit_ms: int) -> None:
    def has_come() -> bool:
        return mailbox.METER.read(launch).get("reading") != last

    began_ms = clock.steady_ms()
    if gave_up := not clock.until(has_come, limit_ms / 1000, question.POLL_S):
        meter.note_silence(launch)
    stall = {"waited_ms": clock.steady_ms() - began_ms, "agent": agent, "gave_up": gave_up}
    mailbox.spool(mailbox.state_of(launch), {"event": "stalled", **mailbox.ids_of(launch), **stall})


def at_prompt(launch: str, prompt: str, hint: Hint) -> Object | None:
    """Holds a prompt if a move may come. Returns the answer that stops it, or None."""
    asks = hint and hook_rules.asks_at_prompt(mailbox.METER.read(launch), hint, clock.now_ms())
    if not (asks and hooks.is_plain(prompt)):
        return None
    # The client writes a prompt nowhere until its hooks return, and may be killed before that.
    folder = f"{mailbox.state_of(launch)}/screens"
    os.makedirs(folder, 0o700, exist_ok=True)
    copy = f"{folder}/{os.path.basename(launch)}.prompt.txt"
    files.replace(copy, prompt.encode(errors="replace"))
    order = _hold(launch, {"prompt": True})
    if owner.caller_runs():
        files.remove(copy)
    return order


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
        if stop := mailbox.STOP.of(asked.name).read(asked.launch):
            return hooks.stop(stop["reason"])
        match asked.order():
            case "go":
                return None
            case "unanswered":
                asked.mute()
                return None
            case "park":
                parked = question.parked_until(asked.hint)
                reason = f"ccswitch: this session has no room left, so it is {parked}. "
                return hooks.stop(reason + "Send any prompt to go on now.")
        time.sleep(asked.poll_s)
