"""A key counts until the input box is known to be empty again. The terminal is a real one."""

import contextlib
import glob
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ccswitch_io.base import clock, files
from ccswitch_io.client import children, registry
from ccswitch_io.drill.sandbox.waiting import TIMEOUT_S, poll
from ccswitch_io.hook import lifecycle
from ccswitch_io.ipc import mailbox, spawn
from ccswitch_io.store.launches import Record
from ccswitch_io.terminal import person


class Desk:
    def __init__(self, folder):
        self.folder, (self.keyboard, self.terminal) = folder, os.openpty()
        name = os.ttyname(self.terminal)
        self.record = Record(config_dir="", command=["claude"], folder="/", env={}, terminal=name)
        for each in (folder / "sessions", folder.parent.parent / "spool"):
            each.mkdir(parents=True)
        mailbox.WATCH.write(folder, {"terminal": name, "config_dir": str(folder)})
        mailbox.CLIENT.write(folder, {"pid": 1})
        os.environ["CLAUDE_PID"] = "1"
        self.entry = {"sessionId": "talk", "status": "idle", "startedAt": clock.now_ms() - 60_000}
        self.registers()
        self.hook("SessionStart")

    def registers(self, **fields):
        self.entry |= fields
        (self.folder / "sessions/1.json").write_text(json.dumps(self.entry))

    def hook(self, name):
        lifecycle.report(str(self.folder), {"hook_event_name": name}, {"wake_on_hook": False})

    def press(self):
        os.write(self.keyboard, b"x\n")
        os.read(self.terminal, 10)

    def prompt(self, *, by_a_person):
        if by_a_person:
            self.registers(promptedAt=clock.now_ms())
        self.hook("UserPromptSubmit")

    @property
    def keys(self):
        entry = registry.read(self.folder, 1, 0)
        sent_ms, typed = entry.prompted_ms, entry.was_typed_at
        return person.pressed(self.folder, self.record.terminal, sent_ms, typed=typed, writes=True)


@pytest.fixture
def desk(tmp_path):
    made = Desk(tmp_path / "launches/s.1")
    yield made
    os.close(made.keyboard)
    os.close(made.terminal)


@pytest.mark.parametrize("by_a_person", [True, False])
def test_only_the_persons_own_prompt_accounts_for_a_key(desk, by_a_person):
    assert desk.keys.last_ms == 0
    desk.press()
    desk.prompt(by_a_person=by_a_person)
    assert (desk.keys.last_ms == 0) == by_a_person


def test_a_key_straight_after_a_prompt_counts_and_a_look_does_not_use_it_up(desk):
    desk.press()
    desk.prompt(by_a_person=True)
    desk.press()
    assert desk.keys.last_ms == desk.keys.last_ms > 0


@pytest.mark.parametrize(
    ("given", "prompts", "counts"),
    [(False, 0, False), (False, 1, True), (True, 1, False), (True, 2, True)],
)
def test_a_typed_prompt_ends_the_time_in_which_input_is_the_terminals_answers(
    desk, monkeypatch, given, prompts, counts
):
    """With `given`, the first prompt is from the command line, and may precede the answers."""
    aside, watch = [], f"{desk.folder}/{mailbox.WATCH}"
    monkeypatch.setattr(spawn, "aside", aside.append)
    files.write_object(watch, files.read_object(watch) | {"prompt_given": given})
    (desk.folder / mailbox.CLIENT).unlink()
    desk.hook("SessionStart")
    (desk.folder / mailbox.METER).touch()
    for _ in range(prompts):
        desk.prompt(by_a_person=False)
        (desk.folder / mailbox.FIRST_PROMPT).touch()
    desk.press()
    aside[0]()
    assert (desk.keys.last_ms > 0) == counts


def test_a_terminal_that_a_typed_prompt_did_not_move_is_not_believed(desk):
    desk.prompt(by_a_person=True)
    assert not desk.keys.show
    desk.press()
    desk.prompt(by_a_person=True)
    assert desk.keys.show


def test_on_another_system_it_is_believed_only_after_a_typed_prompt(desk, monkeypatch):
    monkeypatch.setattr(person.sys, "platform", "darwin")
    assert not desk.keys.show
    desk.press()
    desk.prompt(by_a_person=True)
    assert desk.keys.show


def test_a_key_that_is_found_late_counts_from_the_latest_that_it_could_be(desk):
    pressed_s = time.time() - 100
    os.utime(desk.record.terminal, (pressed_s, pressed_s))
    assert 0 <= desk.keys.last_ms / 1000 - pressed_s <= 8


def test_looks_that_find_one_key_at_once_agree_on_when_it_came(desk):
    with ThreadPoolExecutor(4) as pool:
        for _ in range(100):
            before_ms = clock.now_ms()
            desk.press()
            (found_ms,) = set(pool.map(lambda _: desk.keys.last_ms, range(4)))
            assert found_ms >= before_ms - 1000


@contextlib.contextmanager
def client_with_a_child(keyboard, terminal, runs):
    script = f"""import os
os.login_tty(os.open({os.ttyname(terminal)!r}, os.O_RDWR))
if os.fork() == 0:
    os.write(1, b"forked\\n")
    {runs}
    os.read(0, 1)
else:
    os.wait()"""
    with subprocess.Popen([sys.executable, "-c", script]) as client:
        try:
            assert os.read(keyboard, 100).startswith(b"forked")
            yield client.pid
        finally:
            os.write(keyboard, b"\x04")


def test_a_child_is_no_editor_until_it_runs_its_own_program(desk):
    """Until then every child has the client's input, a hook or a tool too."""
    with client_with_a_child(desk.keyboard, desk.terminal, "pass") as client:
        assert children.editor(client) is None


def test_a_loop_that_has_long_been_running_sees_an_editor_in_a_new_terminal():
    with contextlib.ExitStack() as stack:
        for _ in range(2):
            known, name = glob.glob("/dev/tty*") + glob.glob("/dev/pts/*"), None
            while name in (None, *known):
                keyboard, terminal = os.openpty()
                stack.callback(os.close, keyboard)
                stack.callback(os.close, terminal)
                name = os.ttyname(terminal)
            with client_with_a_child(keyboard, terminal, "os.execlp('cat', 'cat')") as client:
                assert poll(lambda: children.editor(client) == "cat", TIMEOUT_S)


def test_with_no_sign_of_keys_a_draft_is_as_old_as_its_last_change(tmp_path):
    first = person.draft_changed_ms(tmp_path, "half", writes=True)
    poll(lambda: clock.now_ms() > first, TIMEOUT_S)
    assert person.draft_changed_ms(tmp_path, "half", writes=True) == first
    assert person.draft_changed_ms(tmp_path, "half a", writes=True) > first
