"""Turns events, actions and other attrs values into JSON objects and back.

Reading is strict: a value must have exactly the type that its field declares. A field that the
class does not have is passed over, so a field can be retired without harm to old logs.
"""

from typing import Any, TypeVar, get_args

import attrs
import msgspec

from ccswitch_core.actions import Action, MoveKind, Respawn
from ccswitch_core.events import Checkpoint, Event, Health
from ccswitch_core.policy import AccountPolicy, Policy, Pool
from ccswitch_core.tuning import Tuning
from ccswitch_io.store import checkpoint

_T = TypeVar("_T")
Entry = Event | Action

CLASSES: dict[str, type[Entry]] = {
    **{kind.value: Respawn for kind in MoveKind},
    **{cls.TAG: cls for cls in get_args(Entry) if cls is not Respawn},
}
# A later change of a setting's default must not change what the log says of the past.
_ALWAYS_WRITTEN = {
    id(field) for cls in (Policy, AccountPolicy, Pool, Tuning) for field in attrs.fields(cls)
}


def tag(entry: Entry) -> str:
    return entry.kind.value if isinstance(entry, Respawn) else entry.TAG


def encode(entry: Entry) -> dict[str, Any]:
    fields = msgspec.to_builtins(attrs.asdict(entry, filter=_is_written))
    if isinstance(entry, Respawn):
        del fields["kind"]
    return {"event": tag(entry), **fields}


def decode(fields: dict[str, Any]) -> Entry:
    """The event or action with these fields. Raises ValueError if they describe none."""
    name = fields.get("event")
    if not isinstance(name, str):
        raise ValueError("the field 'event' is missing")
    if name == "unknown":
        # Version 0.1.0 logged this in place of an event that it could not read. It has no effect.
        return Health(part="unknown")
    if (cls := CLASSES.get(name)) is None:
        raise ValueError(f"unknown event {name!r}")
    if cls is Respawn:
        fields = {**fields, "kind": name}
    elif cls is Checkpoint:
        try:
            fields = {"state": checkpoint.upgraded(fields["state"])}
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"the state has the wrong shape: {error}") from None
    return structure(fields, cls)


def _is_written(field: "attrs.Attribute[Any]", value: object) -> bool:
    """True unless the field has its default, and is no setting."""
    default: Any = field.default
    usual = default.factory() if hasattr(default, "factory") else default
    return bool(value != usual) or id(field) in _ALWAYS_WRITTEN


def structure(fields: object, cls: type[_T]) -> _T:
    """The instance of `cls` that `fields` describes. Raises ValueError if they do not fit."""
    try:
        return msgspec.convert(fields, cls)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None
