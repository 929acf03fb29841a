"""Where there is no screen, a key is forgotten only when the input box is known to be empty."""

import os
import time

import pytest

from ccswitch_io.hook import lifecycle
from ccswitch_io.ipc import keypress, mailbox


@pytest.mark.parametrize(
    ("prompt", "key_age_s", "crons", "forgotten"),
    [
        ("fix it", 0, [], True),
        ("<task-notification>", 0, [], False),
        ("check the build", 0, [{"id": "a"}], False),
        ("check the build", 15, [], False),
    ],
)
def test_only_a_typed_prompt_clears_a_key(home, prompt, key_age_s, crons, forgotten):
    home.make()
    launch, (keyboard, terminal) = str(home.launches / "s.1"), os.openpty()
    os.mkdir(launch)
    name = os.ttyname(terminal)
    mailbox.write(f"{launch}/{mailbox.WATCH}", {"terminal": name})

    def hook(event, **fields):
        lifecycle.report(launch, {"hook_event_name": event, **fields}, {"wake_on_hook": False})

    hook("SessionStart")
    hook("Stop", session_crons=crons)
    assert keypress.last_ms(launch, name) == 0
    os.write(keyboard, b"x\n")
    os.read(terminal, 10)
    if key_age_s:
        os.utime(name, (time.time() - key_age_s, time.time()))
    hook("UserPromptSubmit", prompt=prompt)
    assert (keypress.last_ms(launch, name) == 0) == forgotten
    os.close(keyboard)
    os.close(terminal)
