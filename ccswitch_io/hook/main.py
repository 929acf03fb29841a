"""`ccswitch-hook LAUNCH_FOLDER`, with the client's JSON on standard input."""

from __future__ import annotations

import os
import sys

from ccswitch_io.base import objects
from ccswitch_io.hook import owner
from ccswitch_io.ipc import mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object

_HELP = """usage: ccswitch-hook LAUNCH_FOLDER

What Claude Code's hooks and status line call. `ccswitch exec` sets that up for each session,
so there is nothing to add to your settings, and no need to run it yourself.
"""


def main() -> int:
    """Always 0: whatever goes wrong here, the client must go on."""
    args = sys.argv[1:]
    if args[:1] == ["--at"]:
        from ccswitch_io.ipc.spawn import sleep_then_step

        sleep_then_step(int(args[1]), args[2], args[3])
    elif args[:1] in (["-h"], ["--help"]) or (not args and os.isatty(0)):
        sys.stdout.write(_HELP)
    elif args:
        raw = b""
        try:
            # Anything longer is cut short, and so is no JSON and is passed over.
            raw = sys.stdin.buffer.read(objects.LIMIT_BYTES)
            sys.stdout.buffer.write(_answer(args[0], raw))
            sys.stdout.buffer.flush()
        except Exception:  # noqa: BLE001 (see above)
            _note_failure(args[0])
            _fail_closed(args[0], objects.loads(raw))
    return 0


def _answer(launch: str, raw: bytes) -> bytes:
    payload = objects.loads(raw)
    hint = mailbox.read(f"{launch}/{mailbox.HINT}")
    name = payload.get("hook_event_name")
    reply: Object | None = None
    if name != "ConfigChange" and owner.is_guest(launch, payload):
        from ccswitch_io.hook import fence, statusline

        if name in (None, "Status"):
            return statusline.for_guest(launch, raw, payload)
        reply = fence.for_a_guest(payload, hint)
    elif name in ("PreModelSwitch", "PostModelSwitch"):
        from ccswitch_io.hook import meter

        meter.note_model(launch, payload)
    elif name == "PermissionRequest":
        from ccswitch_io.hook import keys

        keys.note(launch, payload)
    elif name == "PostToolBatch":
        from ccswitch_io.hook import boundary

        reply = boundary.arrive(launch, payload, hint)
    elif name in ("PreToolUse", "PreCompact"):
        reply = _fenced(launch, payload, hint)
    elif name == "ConfigChange":
        from ccswitch_io.hook.settings_files import Watched

        # Half a change of service would send the token, or the new key, to the wrong one.
        if change := Watched(launch, None).new_route():
            reply = {"decision": "block", "reason": f"ccswitch: {change}"}
    elif isinstance(name, str) and name != "Status":
        from ccswitch_io.hook import lifecycle

        reply = lifecycle.report(launch, payload, hint) if name in lifecycle.HOOKS else None
    elif payload:
        from ccswitch_io.hook import statusline

        try:
            statusline.feed(launch, payload, hint)
        except Exception:  # noqa: BLE001 (the user's own line must show all the same)
            _note_failure(launch)
        return statusline.render(launch, raw, payload, hint)
    return objects.dumps(reply) if reply else b""


def _fenced(launch: str, payload: Object, hint: Object) -> Object | None:
    from ccswitch_io.hook import fence, halt

    hint, unchecked = fence.check(launch, payload, hint)
    if payload["hook_event_name"] == "PreToolUse":
        return fence.before_a_tool(launch, payload, hint)
    why = unchecked or fence.barred(launch, payload)
    return halt.refusal(launch, why) if why else None


def _fail_closed(launch: str, payload: Object) -> None:
    """A hook that has failed, as on a full disk, still lets no doubtful request go out."""
    import contextlib

    with contextlib.suppress(OSError, ImportError):
        from ccswitch_io.hook import fence

        sends = payload.get("hook_event_name") in fence.BEFORE_A_REQUEST
        halted = any(os.path.exists(f"{launch}/{name}") for name in mailbox.HALTING)
        if sends and not payload.get("agent_id") and (halted or fence.is_in_doubt(launch, payload)):
            why = "ccswitch: its hook failed, so nothing was sent. Run `ccswitch doctor`."
            os.write(1, objects.dumps({"continue": False, "stopReason": why}))


def _note_failure(launch: str) -> None:
    """The last failure stays in the launch's folder."""
    import contextlib
    import traceback

    with contextlib.suppress(OSError):
        mailbox.write(f"{launch}/{mailbox.FAILURE}", {"traceback": traceback.format_exc()})
