"""What the gate must find out about a headless launch that its command line does not say."""

import json
import os
import uuid
from collections.abc import Sequence

from attrs import evolve as replace

from ccswitch_core.facts import Launch
from ccswitch_io.base import objects
from ccswitch_io.base.objects import as_object
from ccswitch_io.client import arguments, sources
from ccswitch_io.client.arguments import Arguments
from ccswitch_io.client.route import Route
from ccswitch_io.store.launches import Record

_FIELDS = "--initialize-fields"
_CHOOSING = ("-c", "--continue", "-r", "--resume", "--from-pr", "--teleport")


def with_a_known_conversation(
    launch: Launch, record: Record, route: Route
) -> tuple[Launch, Record]:
    """With hooks off, a client that has exited leaves no word of which conversation it had."""
    given = arguments.parse(record.command[1:])
    is_silent = sources.setting(route.sources, "disableAllHooks") or given.has("--safe-mode")
    if launch.conversation or not is_silent:
        return launch, record
    if given.has(*_CHOOSING) and not given.has("--fork-session"):
        return replace(launch, conversation=given.resumed), record
    name, (program, *words) = str(uuid.uuid4()), record.command
    command = [program, "--session-id", name, *words]
    return replace(launch, conversation=name), replace(record, command=command)


def with_settings_as_a_flag(command: Sequence[str], given: Arguments | None) -> Sequence[str]:
    """An SDK may send its settings in its first request, and a client then refuses `--settings`.

    So they are taken from there, to be merged with ours like any others.
    """
    fields = ",".join(given.values(_FIELDS)).split(",") if given else []
    if not (given and given.is_streamed and "settings" in fields):
        return command
    request = as_object(objects.loads(_first_line()).get("request"))
    rest, others = given.without([_FIELDS]), ",".join(f for f in fields if f != "settings")
    rest = rest.plus(_FIELDS, others) if others else rest
    own = json.dumps(as_object(request.get("settings")))
    return [command[0], *rest.plus("--settings", own).words]


def _first_line() -> bytes:
    """It stays to be read, since `cat` then feeds our input with it and with all that follows."""
    start = b""
    while b"\n" not in start and (block := os.read(0, 65536)):
        start += block
    reader, writer = os.pipe()
    if not os.fork():
        try:
            os.dup2(writer, 1)
            os.close(reader)
            os.close(2)
            with open(writer, "wb") as pipe:
                pipe.write(start)
            os.execv("/bin/cat", ["cat"])
        finally:
            os._exit(1)
    os.dup2(reader, 0)
    os.close(reader)
    os.close(writer)
    return start.partition(b"\n")[0]
