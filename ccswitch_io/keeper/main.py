"""`ccswitch-keeper`: waits, passes signals on, and starts the next client when told to.

Its plan is JSON in a variable. That has the `launch` folder, and either the `client` that the gate
has started or a first `order`. An order has the `argv` of a successor, the `launch` that it will
be, and the `mark` that it leaves just before it ends the old client. The successor then becomes the
new client. If there is no mark when a client ends, the session has ended.

Its arguments are those of `ccswitch exec`. A tool that saves a pane's command line and runs it
again gives it no plan, and it then goes to the gate.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import sys
import time

from ccswitch_io.ipc import alive, mailbox, spawn
from ccswitch_io.keeper import ending, signals
from ccswitch_io.terminal import device

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from ccswitch_io.base.objects import Object
    from ccswitch_io.keeper.relay import Relay

# Tells a successor about the terminal.
VARIABLE = "CCSWITCH_KEEPER"
TRIES = 3
# A client that is still there this long after a signal to end has chosen to go on.
_ENDING_S = 90
# SIGKILL cannot be passed on, so this small shell hangs up on whatever we leave behind.
_GUARD = "while read -r now; do left=$now; done; kill -s HUP -- $left; kill -s CONT -- $left"


class Keeper:
    def __init__(self, plan: Object) -> None:
        self.launch: str = plan["launch"]
        self.state = mailbox.state_of(self.launch)
        self.own_group: bool = plan["own_group"]
        self.first_modes = self.modes_at_order = plan["modes"]
        # It has replaced a shell, which `landing` gives back.
        self.owes_a_shell: bool = plan.get("shell", False)
        self.relay: Relay | None = None
        # The client has ended, and the relay is asking whether another will follow.
        self.in_suspense = False
        self.client: int | None = plan.get("client")
        self.successor: int | None = None
        self.landing: int | None = None
        self.reaped: dict[int, int] = {}
        self.groups: list[int] = []
        self.order: Object = {}
        self.next_pipes: list[int] = []
        self.tries = self.code = 0
        self.ending_until_s, self.takes_orders = 0.0, True
        self.terminated = False
        guard, self.to_guard = os.pipe()
        spawn.detach(["/bin/sh", "-c", _GUARD], {}, stdin=guard)
        os.close(guard)
        session = mailbox.ids_of(self.launch)["session"]
        if (lock := plan.get("lock") or alive.hold(self.state, session)) is not None:
            os.set_inheritable(lock, False)
        if plan.get("output"):
            from ccswitch_io.keeper import relay

            self.relay = relay.Relay(plan)
        else:
            ending.outlast_the_last_pane()
        if "order" in plan:
            self._obey(plan["order"])

    def run(self) -> NoReturn:
        while True:
            self._reap()
            self._go_on()
            if self.in_suspense and (self.told_to_end or (self.relay and self.relay.is_over)):
                self._land()
            self._tell_guard()
            number, to_group = signals.wait()
            self._go_on()
            if number == signals.NUDGE:
                self._take_order()
            elif number == signal.SIGCONT and self.own_group:
                self._continue()
            elif number != signal.SIGCHLD:
                self._pass_on(number, reached=to_group and not self.own_group)

    @property
    def told_to_end(self) -> bool:
        return time.monotonic() < self.ending_until_s

    def _children(self) -> list[int]:
        """The children's ids, for `kill`. A client that leads a group is named by that group."""
        leads = self.own_group and self.client and signals.leads_a_group(self.client)
        client = -self.client if self.client and leads else self.client
        return [pid for pid in (client, self.successor, self.landing) if pid]

    def _tell_guard(self) -> None:
        with contextlib.suppress(OSError):
            os.write(self.to_guard, f"{' '.join(map(str, self._children()))}\n".encode())

    # Signals and job control

    def _pass_on(self, number: int, *, reached: bool) -> None:
        ends = signals.ends_us(number)
        self.terminated |= number == signal.SIGTERM
        if ends:
            self.ending_until_s = time.monotonic() + _ENDING_S
            self.code = self.code if self.client or self.owes_a_shell else -number
        if number == signal.SIGTSTP and self.in_suspense and not signals.was_continued():
            signals.suffer(number)
        elif not (reached or (number == signal.SIGTSTP and signals.was_continued())):
            for pid in self._children() if ends else filter(None, [self.client]):
                signals.send(pid, number)

    def _client_stopped(self, client: int, number: int) -> None:
        """Stops the keeper too when its client stops, so that the shell takes the terminal back."""
        # Whoever sent SIGSTOP to the client alone will continue it alone.
        in_a_shell = self.own_group and os.getsid(0) != os.getpid()
        if number == signal.SIGSTOP and not in_a_shell:
            return
        # `fg` of a job that was running sends no signal, so the client has had to ask.
        given = number in signals.NEEDS_THE_TERMINAL and device.front() == os.getpgrp()
        if not given and not signals.was_continued():
            device.hand_over(client, os.getpgrp())
            signals.suffer(number)
        # With no shell above us to type `fg` at, the system has not let us stop.
        self._continue()

    def _continue(self) -> None:
        if self.client:
            if self.own_group:
                device.hand_over(os.getpgrp(), self.client)
            signals.send(-self.client if self.own_group else self.client, signal.SIGCONT)
        if self.landing:
            signals.send(self.landing, signal.SIGCONT)

    # Children

    def _reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (found := os.waitpid(-1, os.WNOHANG | os.WUNTRACED))[0]:
                pid, status = found
                if not os.WIFSTOPPED(status):
                    self.reaped[pid] = os.waitstatus_to_exitcode(status)
                elif pid in (self.client, self.landing):
                    self._client_stopped(pid, os.WSTOPSIG(status))
        # In this order, whichever was found first. A script that ran `exec` may have left others.
        while ours := [p for p in (self.client, self.successor, self.landing) if p in self.reaped]:
            self._ended(ours[0] or 0)
        self.reaped.clear()

    def _ended(self, pid: int) -> None:
        code = self.reaped[pid]
        # It may have taken over, and ended, before we had a look.
        self._go_on()
        if pid == self.client:
            self.client, self.code = None, code
            self._client_ended(pid)
        elif pid == self.successor:
            self.successor = None
            self._successor_ended(code)
        elif pid == self.landing:
            self.landing = None
            self._end()

    def _client_ended(self, pid: int) -> None:
        # A successor waits in the group of the client that it ends.
        self.groups = [*self.groups[-TRIES:], pid]
        if self._go_on():
            return
        for group in self.groups:
            device.hand_over(group, os.getpgrp())
        if self.code == -signal.SIGKILL and self._is_unstarted() and self._try_again():
            return
        by_itself = not self.told_to_end and 0 <= self.code < 128
        hung_up = self.first_modes is not None and device.modes() is None
        ending.note(
            self.launch, self.code, by_itself=by_itself and not hung_up, terminated=self.terminated
        )
        if not by_itself:
            # Someone has ended it, so no move may bring it back.
            self.takes_orders = False
            self._dismiss_successor()
        # A successor changes them.
        if self.order and device.front() in (None, os.getpgrp()):
            device.set_modes(self.first_modes)
        if self.relay and by_itself:
            self.in_suspense = True
            self.relay.client_ended(self.code)
        else:
            self._land()

    def _successor_ended(self, code: int) -> None:
        if not os.path.exists(self.order["mark"]) or (code < 0 and self._try_again()):
            return
        # It had begun, and the old client is still there.
        with contextlib.suppress(OSError):
            os.unlink(self.order["mark"])
        device.set_modes(self.modes_at_order)

    def _is_unstarted(self) -> bool:
        is_ordered = self.order.get("launch") == self.launch
        return is_ordered and mailbox.is_unstarted(self.launch)

    def _go_on(self) -> bool:
        """Makes a marked successor the client, once the old one has gone. True if it did."""
        if self.client or self.told_to_end or not self._has_begun():
            return False
        self.client, self.successor, self.landing = self.successor, None, None
        self.launch, self.in_suspense = self.order["launch"], False
        if self.relay:
            self.relay.follow(self.launch, self.next_pipes)
            self.next_pipes = []
        return True

    def _has_begun(self) -> bool:
        return self.successor is not None and os.path.exists(self.order["mark"])

    def _take_order(self) -> None:
        with contextlib.suppress(OSError):
            order = mailbox.order_for(os.getpid()).take(self.state)
            if order and self.takes_orders and not (self.told_to_end or self._has_begun()):
                self._obey(order)

    def _obey(self, order: Object) -> None:
        self._dismiss_successor()
        self.order, self.tries, self.modes_at_order = order, 0, device.modes()
        self._try_again()

    def _try_again(self) -> bool:
        if self.told_to_end or self.tries == TRIES:
            return False
        self.tries += 1
        for fd in self.next_pipes:
            os.close(fd)
        self.next_pipes, streams = self.relay.new_pipes() if self.relay else ([], {})
        # Until it takes over, its errors go to a file: the old client has the screen.
        with contextlib.suppress(OSError), open(os.dup(2), "wb") as stderr:
            os.set_inheritable(stderr.fileno(), True)
            errors = os.open(
                f"{self.order['launch']}/{mailbox.STDERR}", os.O_WRONLY | os.O_CREAT, 0o600
            )
            told = {
                "pid": os.getpid(),
                "own_group": self.own_group,
                "modes": self.first_modes,
                "stderr": stderr.fileno(),
            }
            self.successor = _spawn(
                self.order["argv"], {**streams, 2: errors}, {VARIABLE: json.dumps(told)}
            )
        return self.successor is not None

    def _dismiss_successor(self) -> None:
        if self.successor and self.successor not in self.reaped:
            signals.send(self.successor, signal.SIGKILL)
            os.waitpid(self.successor, 0)
        self.successor = None

    # The end

    def _land(self) -> None:
        """Starts `landing` if a failure must be reported or a shell given back, and else ends."""
        self.in_suspense = False
        if self.relay:
            self.takes_orders = False
            self._dismiss_successor()
            with signals.let_through(signals.ENDING):
                self.relay.finish()
        status = self.code if self.code >= 0 else 128 - self.code
        argv = spawn.latest(self.state, "ccswitch_io.landing", self.launch, str(status))
        is_needed = self.owes_a_shell or (self.code and not self.told_to_end)
        self.landing = _spawn(argv, {}, {}) if is_needed and os.path.exists(argv[1]) else None
        if not self.landing:
            self._end()

    def _end(self) -> NoReturn:
        self._dismiss_successor()
        self._tell_guard()
        if self.relay and not self.code:
            if why := self.relay.why_stopped:
                self.relay.say(f"this job was stopped, since {why}")
            self.code = int(bool(why) or self.relay.has_failed)
        if self.code < 0:
            signals.die_of(-self.code)
        os._exit(self.code if self.code >= 0 else 128 - self.code)


def _spawn(argv: list[str], given: dict[int, int], env: dict[str, str]) -> int | None:
    """Starts a child with the `given` descriptors under those numbers, and closes them here."""
    try:
        return os.posix_spawn(
            argv[0],
            argv,
            {**os.environ, **env},
            file_actions=[(os.POSIX_SPAWN_DUP2, fd, number) for number, fd in given.items()],
            setsigmask=(),
            setsigdef=spawn.IGNORED_BY_PYTHON,
        )
    except OSError:
        return None
    finally:
        for fd in given.values():
            os.close(fd)


def main() -> NoReturn:
    if not (told := os.environ.pop(spawn.PLAN, None)):
        os.execv(sys.executable, [sys.executable, "-P", "-m", "ccswitch_io", "exec", *sys.argv[1:]])
    signals.watch()
    plan = json.loads(told)
    if "order" in plan:
        plan |= {"own_group": device.is_whole_job(), "modes": device.modes()}
    Keeper(plan).run()
