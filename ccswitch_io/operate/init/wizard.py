"""`ccswitch init`. Each step is saved as it is taken, and looks first at what is already there."""

import os
import shutil
import sys
from collections.abc import Callable
from typing import NamedTuple

from ccswitch_core.units import span
from ccswitch_io.adapters import notify
from ccswitch_io.adapters.manager import Manager
from ccswitch_io.client import program
from ccswitch_io.config import config_file, config_keys
from ccswitch_io.errors import Exit, Problem, describe, say
from ccswitch_io.operate import accounts, service, shim
from ccswitch_io.operate.doctor import ticking
from ccswitch_io.operate.doctor.findings import Level
from ccswitch_io.operate.init import enrolment, shell
from ccswitch_io.operate.init.dialogue import INDENT, confirm, heading, tell, to_copy
from ccswitch_io.store.home import Home
from ccswitch_io.ui.output import short_path

DRILL = "ccswitch fleet-e2e --switch --live"
LACKS = (
    "A session on a token from `claude setup-token` has no claude.ai connectors, Remote Control "
    "or Chrome. It may default to Sonnet, and may not be offered Fable."
)


class Choices(NamedTuple):
    """None leaves a step to a question or, with nobody to ask, to its default."""

    token_files: dict[str, str]
    token_commands: dict[str, str]
    replace: bool
    yes: bool
    probe: bool | None
    service: bool | None
    shim: bool | None
    drill: bool | None
    manager: Manager

    @property
    def asks(self) -> bool:
        return not self.yes and sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def run(home: Home, choices: Choices, live_drill: Callable[[], None]) -> int:
    try:
        _apply_flags(home, choices)
        print("Setting up ccswitch. You can stop at any point, and run this again.")
        _accounts(home, choices)
        _probe(home, choices)
        served = _service(home, choices)
        _shell(home, choices)
        _drill(home, choices, live_drill)
    except KeyboardInterrupt:
        print(file=sys.stderr)
        say("stopped; what was done is kept. To go on: ccswitch init")
        raise
    _close(home, served)
    return Exit.OK if served else Exit.FAILED


def _apply_flags(home: Home, choices: Choices) -> None:
    config_file.load(home)
    given = enrolment.read_tokens(choices.token_files)
    # First, since a service that already runs would probe a new account within a minute.
    if choices.probe is not None:
        _set_probe(home, choices.probe)
    for name in given:
        accounts.add(home, name, given.__getitem__, replace=choices.replace)
    for name, command in choices.token_commands.items():
        accounts.add_command(home, name, command, replace=choices.replace)


def _accounts(home: Home, choices: Choices) -> None:
    heading("1. Accounts")
    enrolment.review(home)
    if choices.asks and not (choices.token_files or choices.token_commands):
        enrolment.prompt_for_more(home)


def _probe(home: Home, choices: Choices) -> None:
    heading("2. The probe")
    policy = config_file.load(home).policy
    tell(
        "To read an account's usage, ccswitch sends a one-token request with its token, under "
        f"ccswitch's own name: every {span(policy.probe_every_ms)} if it has sessions, "
        f"else every {span(policy.full_probe_every_ms)}. That probably opens an idle account's "
        "5-hour window, and Anthropic's terms restrict scripted use of these tokens. With the "
        "probe off, ccswitch makes no request, and knows only what your sessions have seen."
    )
    on = policy.probe
    if choices.asks and choices.probe is None:
        on = confirm("Use the probe?", default=on)
        _set_probe(home, on)
    tell("The probe is on (--no-probe turns it off)." if on else "The probe is off.")


def _set_probe(home: Home, on: bool) -> None:
    if config_file.load(home).policy.probe != on:
        config_keys.edit(home, ["probe"], on)


def _service(home: Home, choices: Choices) -> bool:
    """False if an install failed. A system with no manager is no failure, unless one was asked."""
    heading("3. The service")
    manager = choices.manager
    if choices.service is False:
        tell("Skipped. To install it later: ccswitch service install")
    elif not (choices.asks or choices.yes or choices.service):
        tell("Skipped, with no terminal to ask at. Add --yes, or run: ccswitch service install")
    elif not choices.service and (absence := manager.absence()):
        tell(f"{manager.name} cannot be used here ({absence}), so {service.LOOP}.")
    elif choices.service or _wants_service(home, choices):
        try:
            service.install(home, manager, INDENT)
        except (Problem, OSError) as error:
            say(describe(error))
            return False
    return True


def _wants_service(home: Home, choices: Choices) -> bool:
    manager = choices.manager
    if service.is_installed(manager):
        faults = [f for f in ticking.of_job(home, manager) if f.level is not Level.OK]
        if all(fault.fix != ticking.INSTALL for fault in faults):
            tell(f"Already installed, with {manager.name}.")
            for fault in faults:
                tell(f"But {fault.message}.")
                tell(f"Fix: {fault.fix}")
            return False
        tell(f"It is installed, but {faults[0].message}.")
    else:
        tell("It runs every minute, reads the meters, and rescues a session that is stuck.")
    if choices.asks and not confirm(f"Install it with {manager.name}?", default=True):
        tell("Skipped. To install it later: ccswitch service install")
        return False
    return True


def _shell(home: Home, choices: Choices) -> None:
    heading("4. Your shell")
    tell(LACKS)
    if _wants_shim(home, choices):
        shim.explain(shim.install(home))
    else:
        _alias()
    tell("ccswitch edits no shell file and no setting of Claude Code's.")


def _wants_shim(home: Home, choices: Choices) -> bool:
    if choices.shim is not None or not program.find("claude", os.environ):
        return bool(choices.shim)
    if shim.installed(home):
        return True
    tell(
        "A shim is a `claude` on PATH that goes through ccswitch. Scripts, cron and "
        "`tmux new-window claude` reach it, and miss an alias. To add it: ccswitch shim install"
    )
    return choices.asks and confirm("Install the shim?", default=True)


def _alias() -> None:
    advice = shell.advice()
    file = short_path(str(advice.file))
    if advice.is_followed:
        tell(f"{file} already sends `claude` through ccswitch:")
    else:
        tell(f"To send `claude` through ccswitch, add this line to {file}:")
    to_copy(advice.line)
    tell("`command claude` still starts the client on your own login.")


def _drill(home: Home, choices: Choices, live_drill: Callable[[], None]) -> None:
    heading("5. A live check")
    tell(
        f"`{DRILL}` moves one throwaway session between two of your accounts, and back in the "
        "middle of a turn. It costs three short turns."
    )
    wanted = choices.drill
    if wanted is None and choices.asks and len(enrolment.names(home)) > 1 and not _missing():
        wanted = confirm("Run it now?", default=False)
    if wanted:
        live_drill()
        tell("Passed, on your accounts.")


def _missing() -> list[str]:
    return [name for name in ("tmux", "claude") if not shutil.which(name)]


def _close(home: Home, served: bool) -> None:
    heading("Next")
    if "claude" in _missing():
        tell("Install claude: it is not on PATH.")
    if (count := len(enrolment.names(home))) < 2:
        tell(f"Add {'a second account' if count else 'two accounts'}: ccswitch account add NAME")
    if not served:
        tell("Install the service, which failed above: ccswitch service install")
    if caveat := notify.desktop_caveat():
        tell(f"{caveat[0]}: {caveat[1]}.")
    tell("Run `claude` in a new terminal. `ccswitch doctor` checks the set-up.")
