"""`frozen` and `replace` for the core's classes: `attrs.frozen` and `attrs.evolve`, made quicker.

attrs compiles `__eq__`, `__hash__` and `__repr__` anew for each class. For the core's eighty
classes that would take a sixth of the time of every launch and step, so they share one of each.
`attrs.evolve` passes every field through `__init__`, which would take half the time of a fold.
"""

from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import attrs

__all__ = ["frozen", "replace"]


def _frozen(cls: Any = None, **options: Any) -> Any:
    if cls is None:
        return partial(_frozen, **options)
    cls = attrs.frozen(cls, eq=False, repr=False, slots=False, **options)
    content = attrgetter("__class__", *attrs.fields_dict(cls))
    cls.__eq__ = lambda one, other: isinstance(other, cls) and content(one) == content(other)
    cls.__hash__ = lambda value: hash(content(value))
    cls.__repr__ = _repr
    return cls


def _repr(value: Any) -> str:
    fields = (f"{name}={each!r}" for name, each in attrs.asdict(value, recurse=False).items())
    return f"{type(value).__name__}({', '.join(fields)})"


def _replace(value: Any, /, **changes: Any) -> Any:
    """A copy of the value with these fields changed."""
    old = value.__dict__
    new = old | changes
    if len(new) != len(old):
        raise TypeError(f"{type(value).__name__} has no field {min(new.keys() - old.keys())!r}")
    copy = object.__new__(type(value))
    object.__setattr__(copy, "__dict__", new)
    return copy


# A type checker knows what attrs' own functions do.
if TYPE_CHECKING:
    from attrs import evolve as replace
    from attrs import frozen
else:
    frozen, replace = _frozen, _replace
