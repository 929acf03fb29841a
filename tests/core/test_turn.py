"""What counts as a wall in a transcript, and what does not."""

import pytest
from attrs import evolve as replace
from hypothesis import given, settings
from hypothesis import strategies as st

from ccswitch_core.facts import RowKind
from ccswitch_core.fold.api_errors import classify
from ccswitch_core.fold.turn import essential_rows, read_turn
from ccswitch_core.state import Phase, Trouble
from tests.core import rows
from tests.core.fleet import Fleet
from tests.core.rows import PROMPT, error, reply, row, wall

LIMIT_TEXT = "You've hit your 5-hour limit · resets 7pm (UTC)"
WALLS = {
    "api-error": error(api_error="usage_limit_reached"),
    "quota-limits": error(quota_status="rejected", limit="five_hour"),
    "limit": error(text="You've hit your limit · resets 3pm"),
    "session": error(text="You've hit your session limit · resets 3pm"),
    "5-hour": error(text=LIMIT_TEXT),
    "weekly": error(text="You've hit your weekly limit · resets Oct 9"),
    "opus": error(text="You've hit your Opus limit · resets Oct 9"),
    "curly": error(text="You’ve hit your limit"),
    "extra-usage": error(text="You're out of extra usage · resets 3pm"),
    "reached": error(text="5-hour limit reached ∙ resets 3pm"),
    "epoch": error(text="Claude AI usage limit reached|1800003600"),
    "notice": rows.WALL_NOTICE,
    "old-notice": row(
        RowKind.NOTICE, text="Usage limit reached · continuing automatically at 10pm"
    ),
}
NOT_WALLS = {
    "in-a-prompt": replace(PROMPT, text=LIMIT_TEXT),
    "in-a-reply": reply(text=LIMIT_TEXT),
    "in-a-result": row(RowKind.RESULT, text=LIMIT_TEXT),
    "subagent-limit": row(RowKind.RESULT, text="Concurrent subagent limit reached"),
    "throttled": rows.THROTTLED,
    "bare-429": error(error="rate_limit", status=429),
    "warning": row(RowKind.NOTICE, text="You've used 85% of your session limit"),
    "reset": row(RowKind.NOTICE, text="Usage limit reset · continuing automatically"),
    "context": error(text="Context limit reached"),
    "too-long": rows.TOO_LONG,
    "still-retrying": row(RowKind.NOTICE, status=429, text="API Error: 429, retrying"),
}


@pytest.mark.parametrize("form", WALLS)
def test_every_form_of_wall_is_healed(form):
    fleet = Fleet({"alpha": 50, "beta": 5})
    fleet.start("alpha", model=rows.OPUS).fail(WALLS[form])
    assert fleet.moves == [("walled-heal", "beta")]


@pytest.mark.parametrize("form", NOT_WALLS)
def test_any_failure_is_not_taken_for_a_rate_limit(form):
    fleet = Fleet({"alpha": 50, "beta": 5})
    fleet.start("alpha").fail(NOT_WALLS[form])
    assert fleet.moves == []
    assert fleet.state.account("alpha").caps == {}


@pytest.mark.parametrize(
    ("form", "limit", "model", "resets_ms"),
    [
        ("session", "five_hour", None, None),
        ("weekly", "seven_day", None, None),
        ("opus", "model", "opus", None),
        ("extra-usage", "overage", None, None),
        ("epoch", None, None, 1_800_003_600_000),
    ],
)
def test_a_wall_in_text_says_which_limit_it_is(form, limit, model, resets_ms):
    fault = classify(WALLS[form])
    assert (fault.limit, fault.model, fault.resets_ms) == (limit, model, resets_ms)


def test_changed_wording_is_still_a_wall_by_its_fields():
    assert classify(wall(text="That is all for today")).trouble is Trouble.WALL


def test_changed_wording_without_fields_is_reported():
    fleet = Fleet({"alpha": 50, "beta": 5})
    fleet.start("alpha").fail(error(error="rate_limit", text="That is all for today"))
    assert (fleet.moves, fleet.told) == ([], ["unknown-error"])


@pytest.mark.parametrize(
    "after",
    [
        rows.TURN_END,
        rows.WALL_NOTICE,
        row(RowKind.META, text="<local-command-caveat>"),
        row(RowKind.NOTICE, text="Automatic continue cancelled"),
        reply(sidechain=True),
    ],
)
def test_bookkeeping_and_local_commands_do_not_clear_a_wall(after):
    turn = read_turn([PROMPT, wall(resets_ms=99), after])
    assert (turn.phase, turn.error.resets_ms) == (Phase.FAILED, 99)


def test_a_prompt_after_a_wall_is_an_attempt_and_only_a_reply_clears_it():
    attempt = read_turn([wall(), PROMPT])
    assert (attempt.phase, attempt.error.trouble) == (Phase.STREAMING, Trouble.WALL)
    assert read_turn([wall(), PROMPT, reply()]).error is None


def test_a_turn_waits_on_tools_until_every_one_has_its_result():
    turn = [PROMPT, reply(tools=("a",)), reply(tools=("b",)), reply(agent_tools=("c",))]
    phases = []
    for tool in "abc":
        turn.append(row(RowKind.RESULT, tools=(tool,)))
        phases.append(read_turn(turn).phase)
    assert phases == [Phase.TOOL, Phase.DELEGATED, Phase.STREAMING]


def test_the_log_keeps_no_text_of_an_unknown_note():
    notes = [row(kind, text="private") for kind in (RowKind.META, RowKind.NOTE, RowKind.NOTICE)]
    assert "private" not in repr(essential_rows([PROMPT, *notes]))


def test_a_long_turn_is_logged_in_a_few_rows():
    turn = [PROMPT]
    for n in range(100):
        turn += [reply(tools=(str(n),)), row(RowKind.RESULT, tools=(str(n),))]
    assert len(essential_rows(turn)) <= 4


@st.composite
def transcripts(draw):
    fixed = [PROMPT, rows.TURN_END, rows.INTERRUPT, rows.ENQUEUE, rows.DEQUEUE, rows.OVERLOADED]
    fixed += [wall(), wall(sidechain=True), reply(sidechain=True), reply(), rows.WALL_NOTICE]
    fixed += [rows.GRACE, rows.CHECKPOINT, rows.AUTO_CONTINUE, row(RowKind.META, text="<note>")]
    fixed += [rows.COMPACTED, rows.NOT_COMPACTED, rows.TOO_LONG]
    steps = st.sampled_from(fixed) | st.sampled_from(["tool", "agent", "first", "last"])
    made, calls = [], []
    for n, step in enumerate(draw(st.lists(steps, max_size=20))):
        if step in ("tool", "agent"):
            calls.append(str(n))
            made.append(reply(**{"tools" if step == "tool" else "agent_tools": (str(n),)}))
        elif step not in ("first", "last"):
            made.append(step)
        elif calls:
            made.append(row(RowKind.RESULT, tools=(calls.pop(0 if step == "first" else -1),)))
    return [replace(each, at_ms=n + 1) for n, each in enumerate(made)]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(transcripts())
def test_the_essential_rows_give_the_same_turn(transcript):
    assert read_turn(essential_rows(transcript)) == read_turn(transcript)
