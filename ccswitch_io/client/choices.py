"""What the person chose in a session, where a plain `--resume` would choose otherwise."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ccswitch_core.facts import Finding, Found
from ccswitch_io.base.files import read_object
from ccswitch_io.base.objects import as_object, as_text
from ccswitch_io.client import transcript, trust
from ccswitch_io.client.arguments import Arguments
from ccswitch_io.ipc import mailbox
from ccswitch_io.store.launches import Record

# The status line's names for two switches, and the settings that set them.
_SWITCHES = {"thinking": "alwaysThinkingEnabled", "fast": "fastMode"}
_GRANT = re.compile(rb'"grantScope": ?"session"')


def flags(given: Arguments, launch: Path, record: Record, path: Path | None) -> Arguments:
    """Model and effort are always named: another session may have changed the saved defaults."""
    meter = read_object(launch / mailbox.METER)
    if "first" in meter:
        model = _chosen_model(given, launch, meter)
    else:
        # With no status line, only the replies show a `/model`.
        replied = transcript.chosen_model(path) if path else None
        asked = as_text(read_object(launch / mailbox.MODEL).get("asked"))
        model = ((asked or given.last("--model")) if record.headless else None) or replied
    effort = as_text(meter.get("effort"))
    if effort == as_object(meter.get("first")).get("effort"):
        effort = given.last("--effort") or effort  # the status line shows `ultracode` as `xhigh`
    for name, value in (("--model", model), ("--effort", effort)):
        if value and value != given.last(name):
            given = given.without([name]).plus(name, value)
    return _with_folders(given, meter, record)


def _chosen_model(given: Arguments, launch: Path, meter: dict[str, Any]) -> str | None:
    """As it was asked for, since an alias such as `opusplan` stands for more than one model."""
    switch, first = read_object(launch / mailbox.MODEL), as_object(meter["first"]).get("model")
    if switch.get("asked"):
        return as_text(switch["asked"])
    if meter.get("model") != first and not switch:
        return as_text(meter.get("model"))
    configured = as_text(read_object(launch / mailbox.WATCH).get("model")) or ""
    return given.last("--model") or (configured if "plan" in configured else as_text(first))


def _folder_changes(meter: dict[str, Any]) -> tuple[list[str], list[str]]:
    """Those added in the session, and those removed."""
    first, now = as_object(meter.get("first")).get("folders"), meter.get("folders")
    if first is None or now is None:
        return [], []
    return [name for name in now if name not in first], [name for name in first if name not in now]


def _with_folders(given: Arguments, meter: dict[str, Any], record: Record) -> Arguments:
    added, removed = _folder_changes(meter)
    named = given.values("--add-dir")
    kept = [name for name in named if os.path.abspath(Path(record.folder, name)) not in removed]
    kept += [name for name in added if trust.covers_added(name, record.env, record.folder)]
    if kept == named:
        return given
    rest = given.without(["--add-dir"])
    return rest.plus("--add-dir", *kept) if kept else rest


def settings(launch: Path) -> dict[str, object]:
    meter = read_object(launch / mailbox.METER)
    first = as_object(meter.get("first"))
    return {
        setting: meter[name]
        for name, setting in _SWITCHES.items()
        if name in first and meter.get(name) not in (None, first[name])
    }


def has_own_settings(record: Record) -> bool:
    """True if the user gave a `--settings`. The record also holds what a move has added."""
    return not json.loads(record.settings).keys() <= set(_SWITCHES.values())


def not_carried(launch: Path, record: Record, own: transcript.Own | None) -> Iterator[Finding]:
    """What a resume would drop. `record` has the folder that it would start in."""
    meter = read_object(launch / mailbox.METER)
    added = _folder_changes(meter)[0]
    for name in meter.get("folders") or ():
        # A client that starts in or above an added folder drops it from its list.
        is_inside = Path(name).resolve().is_relative_to(Path(record.folder).resolve())
        if is_inside or (name in added and not trust.covers_added(name, record.env, record.folder)):
            yield Finding(what=Found.ADDED_FOLDER, name=name)
    if own and any(map(_is_lasting_grant, own.mentioning(_GRANT))):
        yield Finding(what=Found.GRANT)


def _is_lasting_grant(fields: dict[str, Any]) -> bool:
    """Allowing all edits is a change of mode, which is carried."""
    decision = as_object(fields.get("permissionDecision"))
    is_edit = "structuredPatch" in as_object(fields.get("toolUseResult"))
    by_mode = is_edit and decision.get("reasonCode") != "workingDir"
    return decision.get("grantScope") == "session" and not by_mode
