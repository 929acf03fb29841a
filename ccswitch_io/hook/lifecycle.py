"""The hooks that say who a session is and whether it is at work."""

from __future__ import annotations

import os
import time

from ccswitch_core import hook_rules
from ccswitch_io.base.objects import as_text
from ccswitch_io.client import conversations, hooks, tasks
from ccswitch_io.hook import boundary, fence, halt, owner, resumed
from ccswitch_io.ipc import mailbox, spawn
from ccswitch_io.terminal import keys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_core.present.hints import Hint
    from ccswitch_io.base.objects import Object

_ROW_S = 2


def report(launch: str, payload: Object, hint: Hint) -> Object | None:
    """Leaves the hook's event for the next step, and returns what the client should be told."""
    call = _Call(launch, payload, hint)
    match call.hook:
        case "start":
            return call.start()
        case "prompt":
            return call.prompt()
        case "stop":
            return call.stop()
    call.other()
    return None


class _Call:
    def __init__(self, launch: str, payload: Object, hint: Hint) -> None:
        self.launch, self.payload, self.hint = launch, payload, hint
        self.hook = hooks.HOOKS[payload["hook_event_name"]]
        self.event = owner.event(launch, self.hook, payload)
        self.spooled = 0

    def start(self) -> Object | None:
        launch, is_new = self.launch, self.payload.get("source") != "compact"
        # After /clear or /resume the client goes on.
        mailbox.ENDING.of(hooks.caller() or "").remove(launch)
        notice = mailbox.NOTICE.take(launch)
        if is_new and (terminal := mailbox.WATCH.read(launch).get("terminal")):
            keys.begin(launch, terminal, used=(used := mailbox.CLIENT.exists(launch)))
            if not used:
                keys.pass_over_answers(launch, terminal)
        self._note_client()
        self._spool()
        if is_new:
            halt.at_start(launch)
            fence.note_start(launch, self.payload, self.hint)
        self._step_if_due()
        return notice or None

    def prompt(self) -> Object | None:
        launch, payload, text = self.launch, self.payload, as_text(self.payload.get("prompt"))
        if text and not text.startswith(hooks.REPORTS):
            _await_a_failed_turn(launch)
            self.event = owner.event(launch, self.hook, payload)
        is_first = not mailbox.FIRST_PROMPT.exists(launch)
        is_given = is_first and bool(mailbox.WATCH.read(launch).get("prompt_given"))
        keyed = note_keys_of_a_prompt(launch, is_given=is_given)
        halted = halt.at_prompt(launch, payload, keyed=keyed)
        begins_a_turn = self._note_client()
        if text and is_first:
            mailbox.FIRST_PROMPT.write(launch, {"start": hooks.start_of(text)})
        if not halted:
            self._spool()
            if text and (task := tasks.reported_killed(text)):
                killed = {**self.event, "hook": "agent-stop", "agent": task}
                mailbox.spool(mailbox.state_of(launch), killed)
            if stop := self._keep_back(text if begins_a_turn else None, is_given=is_given):
                return stop
            halted = halt.if_unarmed(launch, payload, keyed=keyed and not is_given)
        if halted:
            spawn.step_for(launch)
            return halt.turn_away(launch, halted)
        self._step_if_due()
        return resumed.brief(launch)

    def _keep_back(self, movable: str | None, *, is_given: bool) -> Object | None:
        """The answer that stops a prompt for its pool or, if it begins a turn, for a move."""
        launch, payload = self.launch, self.payload
        hint, unchecked = fence.check(launch, payload, self.hint)
        # A prompt from the command line has only just been given its account.
        may_move = movable and not unchecked and (not is_given or fence.barred(launch, payload))
        if movable and may_move and (stop := boundary.at_prompt(launch, movable, hint)):
            return stop
        if why := unchecked or fence.barred(launch, payload):
            return halt.turn_away(launch, why)
        mailbox.TURNED_AWAY.remove(launch)
        return None

    def stop(self) -> Object | None:
        launch, payload = self.launch, self.payload
        self.event |= tasks.at_stop(launch, payload)
        reminder = resumed.reminder(launch, self.hint, self.event["agents"])
        self.event["reminded"] = bool(reminder)
        self._note_client()
        self._spool()
        fence.barred(launch, payload)  # only now is a short conversation's first row on disk
        # A turn that was told to wrap up ends like any other, so a step must judge it.
        if wrapped_up := conversations.mentions_a_limit(payload.get("transcript_path")):
            mailbox.WRAPPED_UP.write(launch, {})
        self._step_if_due(at_once=wrapped_up)
        return reminder

    def other(self) -> None:
        launch, agent, is_back = self.launch, self.event["agent"], False
        if self.hook == "agent-start":
            is_back = self.event["continued"] = agent in resumed.awaited(launch, self.hint)
        self._note_client()
        self._spool()
        self._step_if_due(at_once=is_back)
        if is_back:
            resumed.await_return(launch, agent)
        elif self.hook == "failure" and agent:
            spawn.aside(lambda: _step_again(launch))

    def _note_client(self) -> bool:
        """Notes our client and its turn, unless a subagent calls. True if the turn is new."""
        if self.event["agent"]:
            return False
        transcript = self.payload.get("transcript_path")
        owner.note(self.launch, {"pid": hooks.caller(), "transcript": transcript})
        return owner.note_turn(self.launch, self.payload)

    def _spool(self) -> None:
        self.spooled = mailbox.spool(mailbox.state_of(self.launch), self.event)

    def _step_if_due(self, *, at_once: bool = False) -> None:
        if at_once or hook_rules.hook_starts_step(self.hook, self.hint, self.spooled):
            spawn.step_for(self.launch)


def note_keys_of_a_prompt(launch: str, *, is_given: bool) -> bool:
    """Notes a prompt's keys. True if any came since the last. `is_given`: it was an argument."""
    if not (terminal := mailbox.WATCH.read(launch).get("terminal")):
        return False
    if not is_given:
        keys.end_answers(launch)
    before = keys.collect(launch, terminal)
    if "key_ms" in keys.collect(launch, terminal, at_a_prompt=True):
        resumed.mark_losses_read(launch)
        keys.keep_what_comes_back(launch)
    return "key_ms" in before and not before.get("prompted")


def _await_a_failed_turn(launch: str) -> None:
    """Keeps a program's prompt off the disk while the turn before it may yet be continued.

    The relay can then give it to the next client, for a turn of its own.
    """
    if os.path.exists(path := mailbox.PRINTED.path(launch)):
        import fcntl

        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)


def _step_again(launch: str) -> None:
    """Starts another step soon, since a subagent's error may reach its transcript late."""
    time.sleep(_ROW_S)
    spawn.step_for(launch)
