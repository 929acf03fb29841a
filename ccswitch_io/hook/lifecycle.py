"""The hooks that say who a session is and whether it is at work."""

from __future__ import annotations

import os
import time

from ccswitch_core import hook_rules
from ccswitch_io.base.objects import as_text
from ccswitch_io.hook import fence, halt, keys, owner, resumed, tasks
from ccswitch_io.ipc import mailbox, spawn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object

# The client's names, and the core's.
HOOKS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "stop",
    "StopFailure": "failure",
    "SubagentStart": "agent-start",
    "SubagentStop": "agent-stop",
}
PROMPT_KEPT = 200
_TAIL_BYTES = 256 * 1024
_ROW_S = 2


def report(launch: str, payload: Object, hint: Object) -> Object | None:
    hook = HOOKS[payload["hook_event_name"]]
    prompt = as_text(payload.get("prompt")) if hook == "prompt" else None
    if prompt:
        from ccswitch_io.hook import boundary

        boundary.after_a_failed_turn(launch, prompt)
    event = owner.event(launch, hook, payload)
    reply = _reply(launch, payload, event)
    keyed = hook in ("start", "prompt") and keys.note(launch, payload)
    halted = halt.at_prompt(launch, payload, keyed=keyed) if hook == "prompt" else None
    begins_a_turn = False
    if not event["agent"]:
        owner.note(launch, payload)
        begins_a_turn = owner.note_turn(launch, payload)
    was_given = prompt is not None and _note_first_prompt(launch, prompt)
    if halted:
        spawn.step_for(launch)
        return halt.refusal(launch, halted)
    waiting = mailbox.spool(mailbox.state_of(launch), event)
    if prompt and (task := tasks.reported_killed(prompt)):
        mailbox.spool(mailbox.state_of(launch), {**event, "hook": "agent-stop", "agent": task})
    if hook == "start" and payload.get("source") != "compact":
        halt.at_start(launch)
        fence.note_start(launch, payload, hint)
    elif hook == "stop":
        fence.barred(launch, payload)  # only now is a short conversation's first row on disk
    elif hook == "prompt":
        may_move = prompt if begins_a_turn else None
        if stop := _before_its_request(launch, payload, hint, may_move, was_given=was_given):
            return stop
        if halted := halt.if_unarmed(launch, payload, keyed=keyed and not was_given):
            spawn.step_for(launch)
            return halt.refusal(launch, halted)
    wrapped_up = hook == "stop" and _mentions_a_limit(payload.get("transcript_path"))
    if wrapped_up:
        mailbox.write(f"{launch}/{mailbox.WRAPPED_UP}", {})
    if wrapped_up or hook_rules.hook_starts_step(hook, hint, waiting):
        spawn.step_for(launch)
    if hook == "failure" and event["agent"]:
        spawn.aside(lambda: _step_again(launch))
    return resumed.brief(launch) if hook == "prompt" else reply


def _before_its_request(
    launch: str, payload: Object, hint: Object, prompt: str | None, *, was_given: bool
) -> Object | None:
    """Stops the prompt for a move or for its pool. Only a `prompt` that begins a turn can move."""
    hint, unchecked = fence.check(launch, payload, hint)
    # A prompt from the command line has only just been given its account.
    if prompt and not unchecked and (not was_given or fence.barred(launch, payload)):
        from ccswitch_io.hook import boundary

        if stop := boundary.at_prompt(launch, prompt, hint):
            return stop
    if why := unchecked or fence.barred(launch, payload):
        return halt.refusal(launch, why)
    if os.path.exists(refused := f"{launch}/{mailbox.REFUSED}"):
        os.unlink(refused)
    return None


def _step_again(launch: str) -> None:
    """A subagent's error may reach its transcript only after the first step has looked."""
    time.sleep(_ROW_S)
    spawn.step_for(launch)


def _reply(launch: str, payload: Object, event: Object) -> Object | None:
    """What the client is told. The event gains what the step must know of it."""
    match event["hook"]:
        case "start":
            # After /clear or /resume the client goes on.
            if os.path.exists(ending := f"{launch}/{mailbox.ENDING}{owner.caller() or ''}"):
                os.unlink(ending)
            return resumed.notice(launch)
        case "agent-start":
            event["continued"] = resumed.came_back(launch, event["agent"])
        case "stop":
            event |= tasks.at_stop(launch, payload)
            reminder = resumed.reminder(launch, event["agents"])
            event["reminded"] = bool(reminder)
            return reminder
    return None


def _note_first_prompt(launch: str, prompt: str) -> bool:
    """Keeps the start of the launch's first prompt. True if that came from the command line.

    The start shows whether a doubtful word on the command line was the prompt.
    """
    if os.path.exists(first := f"{launch}/{mailbox.FIRST_PROMPT}"):
        return False
    mailbox.write(first, {"start": prompt.strip()[:PROMPT_KEPT]})
    return bool(mailbox.read(f"{launch}/{mailbox.WATCH}").get("prompt_given"))


def _mentions_a_limit(transcript: object) -> bool:
    """A turn that was told to wrap up ends like any other. This only starts a step to judge."""
    if not isinstance(transcript, str) or not os.path.isfile(transcript):
        return False
    with open(transcript, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        tail = file.read(_TAIL_BYTES)
    return b"a short grace allowance" in tail or b"Usage limit approaching" in tail
