"""`frozen`, the decorator for the core's classes: `attrs.frozen`, with a quicker start.

attrs compiles `__eq__`, `__hash__` and `__repr__` anew for each class. For the core's eighty
classes that would take a sixth of the time of every launch and step, so they share one of each.
"""

from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import attrs

__all__ = ["frozen"]


def _frozen(cls: Any = None, **options: Any) -> Any:
    if cls is None:
        return partial(_frozen, **options)
    cls = attrs.frozen(cls, eq=False, repr=False, **options)
    content = attrgetter("__class__", *attrs.fields_dict(cls))
    cls.__eq__ = lambda one, other: isinstance(other, cls) and content(one) == content(other)
    cls.__hash__ = lambda value: hash(content(value))
    cls.__repr__ = _repr
    return cls


def _repr(value: Any) -> str:
    fields = (f"{name}={each!r}" for name, each in attrs.asdict(value, recurse=False).items())
    return f"{type(value).__name__}({', '.join(fields)})"


# A type checker knows what attrs' own decorator does to a class.
if TYPE_CHECKING:
    from attrs import frozen
else:
    frozen = _frozen
