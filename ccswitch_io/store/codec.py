"""Events and actions to JSON objects and back, strictly, under tags that never change."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_origin

import attrs

from ccswitch_core.actions import Action, MoveKind, Respawn
from ccswitch_core.events import Checkpoint, Event, Unknown
from ccswitch_core.policy import AccountPolicy, Policy, Pool
from ccswitch_core.tuning import Tuning
from ccswitch_io.store import checkpoint

if TYPE_CHECKING:
    from cattrs import Converter

_T = TypeVar("_T")
Entry = Event | Action

CLASSES: dict[str, type[Entry]] = {
    **{kind.value: Respawn for kind in MoveKind},
    **{cls.TAG: cls for cls in get_args(Entry) if cls is not Respawn},
}


class Newer(ValueError):
    """Well formed, but with a name or a value that only a newer version can have written."""


def tag(entry: Entry) -> str:
    return entry.kind.value if isinstance(entry, Respawn) else entry.TAG


def encode(entry: Entry) -> dict[str, Any]:
    fields = _converter().unstructure(entry)
    if isinstance(entry, Respawn):
        del fields["kind"]
    return {"event": tag(entry), **fields}


def decode(fields: dict[str, Any]) -> Entry:
    """Raises ValueError, or `Newer`. Fields that this version does not know are passed over."""
    name = fields.get("event")
    if not isinstance(name, str):
        raise ValueError("the field 'event' is missing")
    if name not in CLASSES:
        raise Newer(f"unknown event {name!r}")
    cls = CLASSES[name]
    return structure({**fields, "kind": name} if cls is Respawn else fields, cls)


def decode_or_unknown(fields: dict[str, Any], *, spooled: bool = False) -> Entry:
    """`decode`, but what a newer version wrote gives an `Unknown`, which changes no state."""
    try:
        return decode(fields)
    except Newer as newer:
        return Unknown(what=str(newer), spooled=spooled)


def structure(fields: object, cls: type[_T]) -> _T:
    try:
        if cls is Checkpoint and isinstance(fields, dict):
            fields = {"state": checkpoint.upgraded(fields["state"])}
        return _converter().structure(fields, cls)
    except KeyError as error:
        raise ValueError(f"the field {error} is missing") from None
    except (TypeError, AttributeError) as error:
        raise ValueError(f"a field has the wrong shape: {error}") from None


def _exactly(value: object, cls: type) -> object:
    """Left to itself, cattrs makes True of "false" and "None" of null."""
    if type(value) is not cls:
        raise ValueError(f"expected {cls.__name__}, found {type(value).__name__}")
    return value


def _only_from(shape: type, hook: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Left to itself, cattrs makes a tuple of a string's letters, and defaults of any list."""
    return lambda value, cls: hook(_exactly(value, shape), cls)


def _text_or_member(value: object, cls: type[str]) -> str:
    text = str(_exactly(value, str))
    try:
        return cls(text)
    except ValueError:
        raise Newer(f"unknown {cls.__name__.lower()} {text!r}") from None


def _is_sequence(cls: object) -> bool:
    return get_origin(cls) in (tuple, list)


@cache
def _converter() -> "Converter":
    from cattrs import Converter  # slow to import, and not needed to read a snapshot
    from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn

    def sequence(items: list[object], cls: Any) -> object:
        return get_origin(cls)(converter.structure(item, get_args(cls)[0]) for item in items)

    converter = Converter(omit_if_default=True, detailed_validation=False)
    # By class, since the built-in hooks for these outrank one that is registered by predicate.
    converter.register_structure_hook(int, _exactly)
    converter.register_structure_hook(bool, _exactly)
    # The hook for `str` serves its subclasses too, which are the enums.
    converter.register_structure_hook(str, _text_or_member)
    converter.register_structure_hook_func(_is_sequence, _only_from(list, sequence))
    converter.register_structure_hook_factory(
        attrs.has, lambda cls: _only_from(dict, make_dict_structure_fn(cls, converter))
    )
    # A policy is written in full, so that a later change of a default cannot change the past.
    converter.register_unstructure_hook_factory(
        lambda cls: cls in (Policy, AccountPolicy, Pool, Tuning),
        lambda cls: make_dict_unstructure_fn(cls, converter, _cattrs_omit_if_default=False),
    )
    return converter
