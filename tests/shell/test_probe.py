"""The probe against the stand-in, and the reading of its headers."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccswitch_core.evolve import evolve
from ccswitch_core.facts import Window
from ccswitch_core.state import State
from ccswitch_io.adapters.probe import probe, reading
from ccswitch_io.config.config_file import Config
from ccswitch_io.drill.standin.account import HEADER_PREFIX
from tests.shell.relays import Relay
from tests.shell.support import TOKEN


def unified(values):
    return {HEADER_PREFIX + suffix: value for suffix, value in values.items()}


@pytest.fixture
def ask(rig):
    return lambda **state: probe(
        os.environ["ANTHROPIC_BASE_URL"],
        Config().probe_model,
        "alpha",
        rig.api.add("alpha", **state).token,
    )


def test_a_probe_is_one_small_request_under_our_own_name(rig, ask):
    found = ask(use_5h=0.4237, use_7d=0.07, reset_5h=4_000_000_000).reading
    assert found.five_hour == Window(used_bp=4237, resets_ms=4_000_000_000_000)
    assert found.week.used_bp == 700
    (request,) = rig.api.requests()
    assert (request.path, request.has_system, request.tools) == ("/v1/messages", False, [])
    assert request.user_agent.startswith("ccswitch/")
    assert (request.model, request.conversation) == (Config().probe_model, None)
    assert request.headers["anthropic-beta"] == "oauth-2025-04-20"


def test_a_429_with_headers_is_a_reading(ask):
    probed = ask(use_5h=1.08)
    assert (probed.status, probed.reading.five_hour.used_bp) == (429, 10_800)
    assert probed.reading.rejected == "five_hour"


@pytest.mark.parametrize(
    ("fail", "status"), [("429", 429), ("401", 401), ("404", 404), ("529", 529), ("redirect", 307)]
)
def test_a_failure_is_no_reading_and_is_neither_retried_nor_followed(rig, ask, fail, status):
    probed = ask(fail=fail)
    assert (probed.status, probed.reading, len(rig.api.requests())) == (status, None, 1)


@pytest.mark.parametrize("status", ["401 Unauthorized", "403 Forbidden"])
def test_a_firewalls_page_refuses_no_token(status):
    def page(sock):
        sock.recv(65536)
        sock.sendall(f"HTTP/1.1 {status}\r\ncontent-length: 6\r\n\r\n<html>".encode())
        while sock.recv(65536):
            pass
        raise ConnectionError

    with Relay(page, 0) as firewall:
        probed = probe(f"http://127.0.0.1:{firewall.port}", "model", "alpha", TOKEN)
    account = evolve(State(now_ms=1), probed).account("alpha")
    assert account.refused_ms is None
    assert account.probe_problem == f"HTTP {status[:3]} (not from the API)"


def test_an_unreachable_api_is_reported():
    assert (
        "ConnectError"
        in probe(os.environ["ANTHROPIC_BASE_URL"], Config().probe_model, "alpha", TOKEN).error
    )


def test_a_token_is_never_sent_in_the_clear_off_this_machine():
    os.environ["ANTHROPIC_BASE_URL"] = "http://api.example.invalid"
    assert (
        "must be an https URL"
        in probe(os.environ["ANTHROPIC_BASE_URL"], Config().probe_model, "alpha", TOKEN).error
    )


def test_a_proxy_never_sees_a_request_without_tls(ask, closed_url):
    os.environ.update(HTTP_PROXY=closed_url, ALL_PROXY=closed_url)
    assert ask().status == 200


def test_an_error_before_the_request_is_reported_as_what_it_is():
    assert (
        "the request failed"
        in probe(os.environ["ANTHROPIC_BASE_URL"], Config().probe_model, "alpha", "madeup-é").error
    )


def test_a_header_is_a_fraction_so_one_percent_stays_one_percent(ask):
    found = ask(use_5h=0.01, headers=unified({"7d-utilization": "1.0"})).reading
    assert (found.five_hour.used_bp, found.week.used_bp) == (100, 10_000)


def test_a_spent_money_pool_alone_limits_nothing(ask):
    pool = unified({"overage-status": "rejected", "overage-utilization": "1.0"})
    found = ask(use_5h=0.05, headers=pool).reading
    assert (found.rejected, found.overage, found.five_hour.used_bp) == (None, False, 500)


def test_paid_overage_is_seen_though_the_request_succeeds(ask):
    probed = ask(use_5h=1.0, overage=True)
    assert (probed.status, probed.reading.overage, probed.reading.rejected) == (200, True, None)


@pytest.mark.parametrize("claim", ["seven_day_opus", "seven_day_overage_included"])
def test_one_models_limit_keeps_its_name(claim):
    headers = unified({"status": "rejected", "representative-claim": claim})
    assert reading(headers, 1).rejected == claim


@pytest.mark.parametrize("figure", ["nan", "inf", "-0.1", "47", "", "0,5", "0.1, 0.2", "50%"])
def test_an_absurd_figure_is_no_reading_and_not_a_missing_window(figure):
    assert reading(unified({"5h-utilization": figure, "7d-utilization": "0.1"}), 1) is None


@pytest.mark.parametrize("reset", ["soon", "0", "-5", "nan", "1798225200000"])
def test_an_absurd_reset_costs_only_the_reset(reset):
    found = reading(unified({"5h-utilization": "0.5", "5h-reset": reset}), 1)
    assert found.five_hour == Window(used_bp=5000)


SUFFIXES = [f"{w}{part}" for w in ("", "5h-", "7d-") for part in ("status", "reset", "utilization")]
VALUES = st.text(max_size=5) | st.floats().map(str) | st.sampled_from(["rejected", "0.5"])


@given(st.dictionaries(st.sampled_from(SUFFIXES), VALUES))
def test_any_headers_give_sane_figures_or_none(values):
    found = reading(unified(values), 1)
    for window in filter(None, (found.five_hour, found.week) if found else ()):
        assert 0 <= window.used_bp <= 100_000
        assert window.resets_ms is None or 0 < window.resets_ms <= 10**13
