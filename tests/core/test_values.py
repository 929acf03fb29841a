"""The core's own `frozen` and `replace` behave as those of attrs do."""

import attrs
import pytest

from ccswitch_core.facts import Reading, Window
from ccswitch_core.values import replace

READING = Reading(at_ms=5, five_hour=Window(used_bp=100, resets_ms=9), week=None)


def test_a_copy_is_the_one_that_attrs_makes_and_leaves_the_original_alone():
    copy, theirs = replace(READING, at_ms=6), attrs.evolve(READING, at_ms=6)
    assert (copy, hash(copy), repr(copy)) == (theirs, hash(theirs), repr(theirs))
    assert copy != READING
    assert READING.at_ms == 5


def test_a_copy_is_frozen_too():
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        replace(READING, at_ms=6).at_ms = 7


def test_a_field_that_the_class_does_not_have_is_refused():
    with pytest.raises(TypeError, match="Reading has no field 'at'"):
        replace(READING, at=6)
