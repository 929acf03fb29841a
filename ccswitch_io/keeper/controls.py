"""The control requests between a program and its client, which each side must have answered.

A new client knows nothing of the program, so it is sent again whatever has set the old one up.
"""

from __future__ import annotations

import contextlib
import os

from ccswitch_io.base.objects import as_object, as_objects
from ccswitch_io.ipc import mailbox
from ccswitch_io.keeper.output import as_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object

# A client that refuses one of these has fewer limits than the last, and so must not go on.
_GUARDS = (
    *("initialize", "apply_flag_settings", "mcp_set_servers", "mcp_toggle"),
    "set_mcp_permission_mode_override",
)
# These last too, as does any `set_` request. The mode comes back by a flag.
_LASTING = (*_GUARDS, "register_repo_root", "channel_enable")
# A second try of these does no harm.
_REPEATABLE = ("set_", "get_", "list_", "read_", "reload_", "mcp_status", "interrupt", "stop_task")


class Controls:
    def __init__(self) -> None:
        # The program's requests that have no answer yet, and those that have set the client up.
        self._open: dict[str, Object] = {}
        self._lasting: dict[str, Object] = {}
        # Ours to a new client, and the guard that it has refused, if any.
        self.replaying: dict[str, str] = {}
        self.why_stopped: str | None = None
        # The client's requests that have no answer yet, and those of clients that have gone.
        self._asked: set[str] = set()
        self._cancelled: set[str] = set()
        # What the next client's command line needs.
        self._noted: mailbox.Stream = {"mode": None, "rules": []}

    def from_program(self, launch: str, frame: Object) -> bool:
        """Notes a frame on its way to the client. False if it answers a client that has gone."""
        if frame.get("type") == "control_request":
            self._open[str(frame.get("request_id"))] = frame
            if subtype_of(frame) == "set_permission_mode":
                self._note(launch, {"chose_a_mode": True})  # a wider one is then no fault
        elif frame.get("type") == "control_response":
            if (name := _answered(frame)) in self._cancelled:
                self._cancelled.discard(name)
                return False
            self._asked.discard(name)
            self._note_rules(launch, as_object(as_object(frame.get("response")).get("response")))
        return True

    def from_client(self, launch: str, frame: Object) -> bool:
        """Notes a frame on its way to the program. False if it answers a request of ours."""
        kind, response = frame.get("type"), as_object(frame.get("response"))
        if kind == "system" and (mode := frame.get("permissionMode")):
            self._note(launch, {"mode": mode})
        elif frame.get("subtype") == "error_max_budget_usd":
            self._note(launch, {"spent": True})
        elif kind == "control_request":
            self._asked.add(str(frame.get("request_id")))
        elif kind == "control_cancel_request":
            self._asked.discard(str(frame.get("request_id")))
        elif kind == "control_response":
            if subtype := self.replaying.pop(_answered(frame), None):
                if subtype in _GUARDS and response.get("subtype") == "error":
                    self.why_stopped = f"its new client refused {subtype}: {response.get('error')}"
                return False
            request = as_object(self._open.pop(_answered(frame), {}).get("request"))
            if response.get("subtype") == "success" and _lasts(request):
                self._keep(request)
        return True

    def subtype_answered_by(self, frame: Object) -> str:
        return subtype_of(self._open.get(_answered(frame), {}))

    def refuse_questions(self) -> bytes:
        """The answers to the client's requests, for a program that has closed its output."""
        asked, self._asked = self._asked, set()
        return b"".join(as_line(_error(name, "Stream closed")) for name in asked)

    def forget_the_model(self) -> None:
        """Drops any `set_model` request, since the program's `/model` has replaced it."""
        self._lasting = {k: v for k, v in self._lasting.items() if v["subtype"] != "set_model"}

    def close(self) -> tuple[list[Object], bytes]:
        """Forgets an ended client, and returns the requests that the next one must be sent again.

        With them come the lines that tell the program what was cancelled or left unanswered.
        """
        told: list[Object] = [
            {"type": "control_cancel_request", "request_id": name} for name in self._asked
        ]
        self._cancelled, self._asked, self.replaying = self._cancelled | self._asked, set(), {}
        self._noted = {"mode": None, "rules": []}  # the next client has these from its start
        unanswered, self._open, again = self._open, {}, []
        for name, frame in unanswered.items():
            if subtype_of(frame).startswith((*_REPEATABLE, *_LASTING)):
                again.append(frame)
            else:
                why = "ccswitch restarted the client before it had answered, so this may have run"
                told.append(_error(name, why))
        return again, b"".join(map(as_line, told))

    def replay(self) -> bytes:
        """The requests that set a new client up as the last one was."""
        lines = b""
        for request in self._lasting.values():
            self.replaying[name := f"ccswitch-{os.urandom(8).hex()}"] = request["subtype"]
            lines += as_line({"type": "control_request", "request_id": name, "request": request})
        return lines

    def _keep(self, request: Object) -> None:
        """Keeps a request for later clients, in place of any earlier one for the same thing."""
        about = [request.get(field) for field in ("subtype", "serverName", "directory")]
        key = repr([*about, *sorted(as_object(request.get("settings")))])
        if request["subtype"] == "initialize":
            self._lasting.setdefault("initialize", request)  # a second one sets nothing
        else:
            self._lasting.pop(key, None)
            self._lasting[key] = request

    def _note_rules(self, launch: str, answer: Object) -> None:
        """Notes the rules that a callback or a hook has changed, which live only in the client."""
        decision = as_object(as_object(answer.get("hookSpecificOutput")).get("decision"))
        updates = as_objects((decision or answer).get("updatedPermissions"))
        limits = [each for each in updates if each.get("destination") in ("session", "cliArg")]
        self._note(launch, {"rules": [*self._noted["rules"], *limits]})

    def _note(self, launch: str, fields: mailbox.Stream) -> None:
        if (noted := self._noted | fields) != self._noted:
            self._noted = noted
            with contextlib.suppress(OSError):
                mailbox.STREAM.write(launch, noted)


def subtype_of(frame: Object) -> str:
    return str(as_object(frame.get("request")).get("subtype"))


def _error(name: str, why: str) -> Object:
    response = {"subtype": "error", "request_id": name, "error": why}
    return {"type": "control_response", "response": response}


def _answered(frame: Object) -> str:
    return str(as_object(frame.get("response")).get("request_id"))


def _lasts(request: Object) -> bool:
    subtype = str(request.get("subtype"))
    return subtype in _LASTING or (subtype.startswith("set_") and subtype != "set_permission_mode")
