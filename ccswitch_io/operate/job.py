"""The command that the service runs, and the part of this shell's environment that it needs."""

import os
import sys
from pathlib import Path

from ccswitch_io.adapters.manager import Job
from ccswitch_io.base import commands
from ccswitch_io.client import endpoint, environment
from ccswitch_io.client.environment import ADDRESS
from ccswitch_io.config import config_file
from ccswitch_io.errors import Problem, describe
from ccswitch_io.store.home import Home

START_S = 20
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")
# A definition is no secret, so only what is named here goes in it.
_URLS = (ADDRESS, *environment.PROXIES, *environment.NO_PROXY, environment.CERTIFICATE_STORE)
_PATHS = (
    "CLAUDE_CONFIG_DIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    *environment.CERTIFICATE_PATHS,
    "PYTHONUSERBASE",
    "GNUPGHOME",
    "PASSWORD_STORE_DIR",
)


def wanted(home: Home) -> Job:
    # The link is not followed: it is what ties the interpreter to its virtual environment.
    argv = [os.path.abspath(sys.executable), "-P", "-m", "ccswitch_io.tick"]
    env = {"HOME": str(Path.home()), "PATH": _folders("PATH", *_SYSTEM_PATH)}
    if modules := _folders("PYTHONPATH"):
        env["PYTHONPATH"] = modules
    env |= {name: os.path.abspath(value) for name in _PATHS if (value := os.environ.get(name))}
    env |= {name: url for name in _URLS if (url := os.environ.get(name)) and not _is_secret(url)}
    env |= _location(home)
    if ADDRESS in env:
        # The job has none of this shell's keys, so it could not tell another service's address.
        env[ADDRESS] = endpoint.for_service(home)
    if ADDRESS in withheld() and not config_file.load(home).api_base_url:
        # Leaving it out would send the tokens to another API than the one that was meant.
        raise Problem(f"{ADDRESS} seems to hold a password; set api_base_url in {home.config}")
    for name, value in {"the path of Python": argv[0], **env}.items():
        _check_text(name, value)
    return Job(argv, env)


def withheld() -> list[str]:
    """The variables that the job should have, but that seem to hold a password."""
    found = [name for name in _URLS if _is_secret(os.environ.get(name, ""))]
    return [*found, *filter(os.environ.get, [environment.KEY_PASSPHRASE])]


def _is_secret(url: str) -> bool:
    return any(mark in url for mark in ("@", "?", "sk-ant-"))


def _folders(variable: str, *more: str) -> str:
    given = filter(os.path.isabs, os.environ.get(variable, "").split(os.pathsep))
    return os.pathsep.join(dict.fromkeys([*given, *more]))


def _location(home: Home) -> dict[str, str]:
    """Spelt out, since the manager may have other values for these than this shell has."""
    if os.environ.get("CCSWITCH_HOME"):
        return {"CCSWITCH_HOME": str(home.state)}
    return {
        "CCSWITCH_HOME": "",
        "XDG_STATE_HOME": str(home.state.parent),
        "XDG_CONFIG_HOME": str(home.config_dir.parent),
    }


def _check_text(name: str, value: str) -> None:
    # Bytes that are not UTF-8 reach Python as surrogates.
    if any(char < " " or char == "\x7f" or "\ud800" <= char <= "\udfff" for char in value):
        raise Problem(f"{name} has a control character or is not UTF-8, so no service can hold it")


def cannot_start(job: Job) -> str | None:
    """Why the command fails with only the job's own environment. It runs no pass."""
    try:
        done = commands.run([*job.argv, "--version"], timeout_s=START_S, env=job.env)
    except (Problem, OSError) as error:
        return describe(error)
    said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return (said or f"it exited with status {done.returncode}") if done.returncode else None
