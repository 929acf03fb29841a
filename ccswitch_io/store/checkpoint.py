"""Brings the state in a checkpoint of format 1 into today's shape.

A checkpoint leaves out each field that has its default. So a default in `ccswitch_core.state` never
changes, and a field that is renamed or moved needs a line here.
"""

from typing import Any

from ccswitch_core.fold.sessions import RESCUES

_Object = dict[str, Any]


def upgraded(stored: _Object) -> _Object:
    """The stored state in today's shape. One that has that shape already is unchanged."""
    ended = {name: _stranded(name, each) for name, each in stored.get("lost", {}).items()}
    for key, fate in (("signalled", "signalled"), ("restorable", "lost")):
        for name, each in stored.get(key, {}).items():
            ended[name] = {**each, "fate": fate, "session": _session(each["session"])}
    return {
        **{key: stored[key] for key in stored.keys() - {"lost", "signalled", "restorable"}},
        "ended": stored.get("ended", ended),
        "sessions": {name: _session(each) for name, each in stored.get("sessions", {}).items()},
        "accounts": {
            name: _renamed(each, probe_lost="probe_missed")
            for name, each in stored.get("accounts", {}).items()
        },
    }


def _session(stored: _Object) -> _Object:
    run = _renamed(stored.get("run", {}), stranded="had_no_room", refused="balked")
    spent = [{"rescue": each["kind"] in RESCUES, **each} for each in stored.get("spent", [])]
    return {**_renamed(stored, proof="first_reply"), "run": run, "spent": spent}


def _stranded(name: str, stored: _Object) -> _Object:
    """A stranded session's record, from the little that format 1 kept of it."""
    launch = {"session": name, "number": 0, "pid": 0, "birth": 0, "at_ms": 0, "folder": ""}
    session = {"launch": launch, "account": "", "conversation": stored["conversation"]}
    rest = {"problem": stored["message"], "at_ms": stored["at_ms"], "pane": stored.get("pane")}
    return {"session": session, "fate": "stranded", **rest}


def _renamed(stored: _Object, **new_names: str) -> _Object:
    return {new_names.get(key, key): value for key, value in stored.items()}
