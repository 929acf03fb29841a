"""The tick as a systemd user timer."""

import os
import re
import shlex
from pathlib import Path

from ccswitch_io.adapters.manager import EVERY_S, Caveat, Job, Reply, Standing, call
from ccswitch_io.store.home import xdg_config

SERVICE = "ccswitch-tick.service"
TIMER = "ccswitch-tick.timer"
# systemd refuses a program with a quote or a backslash in its path, and reads a `$` there one
# way for the file and another for argv[0], by which Python finds its environment.
_PLAIN_PROGRAM = re.compile(r"[\w/ .@%+-]+")
_THROUGH_SHELL = ["/bin/sh", "-c", 'exec "$0" "$@"']


class Systemd:
    name = "systemd"

    def paths(self) -> list[Path]:
        return [_folder() / SERVICE, _folder() / TIMER]

    def definition(self, job: Job) -> dict[Path, bytes]:
        units = ("\n".join([*lines, ""]).encode() for lines in (_service(job), _timer()))
        return dict(zip(self.paths(), units, strict=True))

    def installed_job(self) -> Job | None:
        try:
            text = (_folder() / SERVICE).read_text("utf-8").replace("%%", "%")
            argv = [word.replace("$$", "$") for word in _words(text, "ExecStart")]
            env = dict(word.split("=", 1) for word in _words(text, "Environment"))
        except (OSError, ValueError):
            return None
        return Job(argv[3:] if argv[:3] == _THROUGH_SHELL else argv, env)

    def absence(self) -> str | None:
        reply = _systemctl("show", "--property=Version")
        return None if reply.ok else reply.complaint

    def load(self) -> None:
        # Needed only where the manager's XDG_CONFIG_HOME is not this shell's.
        _systemctl("link", *map(str, self.paths()))
        _systemctl("daemon-reload").require()
        for verb in ("enable", "restart", "is-active"):
            _systemctl(verb, TIMER).require()

    def unload(self) -> None:
        if self.standing().loaded:
            _systemctl("stop", TIMER).require()
        _systemctl("stop", SERVICE)
        _systemctl("reset-failed", SERVICE)
        _systemctl("disable", TIMER, SERVICE)

    def remove(self) -> None:
        for path in (*self.paths(), _folder() / "timers.target.wants" / TIMER):
            path.unlink(missing_ok=True)
        _systemctl("daemon-reload")

    def standing(self) -> Standing:
        loaded = _systemctl("is-active", TIMER).ok
        code = _systemctl("show", "--property=ExecMainStatus", "--value", SERVICE).out.strip()
        return Standing(loaded=loaded, last_exit=int(code) if code.isdecimal() else None)

    def caveats(self, job: Job) -> list[Caveat]:
        found = []
        if not _systemctl("is-enabled", TIMER).ok:
            found.append(Caveat("the timer will not start at boot", "ccswitch service install"))
        linger = call("loginctl", "show-user", str(os.getuid()), "--property=Linger")
        if linger.out.strip() != "Linger=yes":
            text = "lingering is off, so" if linger.ok else "unless lingering is on,"
            found.append(Caveat(f"{text} the timer stops at logout", "loginctl enable-linger"))
        return found


def _service(job: Job) -> list[str]:
    argv = job.argv if _PLAIN_PROGRAM.fullmatch(job.argv[0]) else [*_THROUGH_SHELL, *job.argv]
    return [
        "[Unit]",
        "Description=One pass of the ccswitch loop",
        "",
        "[Service]",
        "Type=oneshot",
        "ExecStart=" + " ".join(_quoted(word.replace("$", "$$")) for word in argv),
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in job.env.items()),
        "# The moves and wake-ups that a tick starts must outlive it.",
        "KillMode=process",
        "# The timer starts no tick while the last one lives.",
        f"TimeoutStartSec={EVERY_S}",
        "# A private /tmp would hide the tmux socket.",
        "PrivateTmp=no",
    ]


def _timer() -> list[str]:
    return [
        "[Unit]",
        "Description=Run the ccswitch loop every minute",
        "",
        "[Timer]",
        "OnActiveSec=1",
        f"OnUnitActiveSec={EVERY_S}",
        "# By default a tick could come a whole minute late.",
        "AccuracySec=1",
        "",
        "[Install]",
        "WantedBy=timers.target",
    ]


def _quoted(word: str) -> str:
    word = word.replace("%", "%%")
    return (
        word
        if re.fullmatch(r"[\w/.=:-]+", word)
        else '"' + re.sub(r'["\\]', r"\\\g<0>", word) + '"'
    )


def _words(unit: str, key: str) -> list[str]:
    """A shell reads what `_quoted` writes as systemd does."""
    values = re.findall(rf"^{key}=(.*)", unit, re.MULTILINE)
    return [word for value in values for word in shlex.split(value)]


def _folder() -> Path:
    return xdg_config(os.environ) / "systemd" / "user"


def _systemctl(*args: str) -> Reply:
    return call("systemctl", "--user", *args)
