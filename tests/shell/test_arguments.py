"""The client's command line."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccswitch_io.client import arguments
from ccswitch_io.client.arguments import parse, with_settings
from tests.shell.support import sample

TAKEN = {"switch": [], "one_value": ["a"], "optional_value": ["a"], "variadic": ["a", "b"]}
FLAGS = sample("cli-flags.json")


@pytest.mark.parametrize("arity", TAKEN)
def test_the_tables_agree_with_the_clients_help(arity):
    table = arguments.SWITCHES if arity == "switch" else getattr(arguments, arity.upper())
    assert set(FLAGS[arity]) <= table
    for flag in FLAGS[arity]:
        assert parse([flag, "a", "b"]).values(flag) == TAKEN[arity], flag


def test_no_subcommand_gets_a_token():
    found = (parse([name]) for name in FLAGS["subcommands"])
    assert [each for each in found if not (each.starts_no_session or each.needs_own_login)] == []


@pytest.mark.parametrize(
    ("line", "a_session"),
    [
        ("--verbose mcp list", False),
        ("-cv", False),
        ("daemon stop", False),
        ("project purge", False),
        ("rc --help", False),
        ("config list", True),
        ("mcp add server -- serve -p 80", False),
        ("-p doctor", True),
        ("--name doctor", True),
        ("--resume update", True),
        ("--append-system-prompt --help", True),
        ("-- --version", True),
        ("please update", True),
    ],
)
def test_a_value_or_a_prompt_is_not_taken_for_a_subcommand(line, a_session):
    assert parse(line.split()).starts_no_session is not a_session


@pytest.mark.parametrize("flag", ["--channels", "--dangerously-load-development-channels"])
def test_a_second_channel_is_not_taken_for_the_prompt(flag):
    given = parse([flag, "server:a", "server:b"])
    assert (given.values(flag), given.plain) == (["server:a", "server:b"], ())


def test_short_flags_may_be_run_together():
    given = parse(["-cp", "-nwork", "--model=opus", "hello"])
    assert [flag.name for flag in given.flags] == ["-c", "-p", "-n", "--model"]
    assert (given.last("-n"), given.last("--model"), given.plain) == ("work", "opus", ("hello",))


def test_the_word_after_an_unknown_flag_is_ambiguous():
    assert parse(["--new-flag", "fix it"]).ambiguous.name == "--new-flag"
    assert parse(["--new-flag", "value", "fix it"]).ambiguous is None


WORD = st.sampled_from(["a", "fix it", "", "-"])
PHRASES = st.one_of(
    st.tuples(st.sampled_from(["-c", "-cp", "--resume", "--new", "--model=x", "-nx", "--"])),
    st.tuples(st.sampled_from(["--model", "--settings", "--add-dir"]), WORD | st.just("--help")),
    st.tuples(WORD),
)


@given(st.lists(PHRASES, max_size=6))
def test_swapping_in_our_settings_changes_nothing_else(phrases):
    words = [word for phrase in phrases for word in phrase]
    swapped = parse(with_settings(words, "ours.json"))
    assert swapped.values("--settings") == ["ours.json"]
    assert swapped.without(["--settings"]) == parse(words).without(["--settings"])


@given(st.lists(st.text("-=cpnr a", max_size=5), max_size=6))
def test_any_words_parse_with_no_letter_lost(words):
    assert sorted("".join(parse(words).words).replace("-", "")) == sorted(
        "".join(words).replace("-", "")
    )
