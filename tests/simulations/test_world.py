"""The world's own rules, on scripts small enough to work out by hand."""

import pytest

from simulations.metrics import Run, measure
from simulations.world.fleet import World
from simulations.world.manager import Manager
from simulations.world.script import AccountScript, Request, Script, SessionScript, Turn
from simulations.world.timeline import DAY, HOUR, MINUTE, SECOND, START_MS

# 10 s of streaming, then 10 s of tool.
STEP = Request(points=1, stream_ms=10 * SECOND, tool_ms=10 * SECOND, context_tokens=200_000)


class Idle(Manager):
    reads_status_line = True

    def __init__(self, world):
        super().__init__(world)
        self.draws = []

    def admit(self, session):
        session.start("alpha")

    def status_line(self, session):
        self.draws.append((self.time.now - START_MS, session.status_line.shown()[0]))


def world_of(*requests, sessions=1, length_ms=DAY, beta=0, **alpha):
    turns = (Turn(0, requests),) if requests else ()
    script = Script(
        accounts=(AccountScript(name="alpha", **alpha), AccountScript(name="beta", five_hour=beta)),
        sessions=tuple(
            SessionScript(name=f"s{n}", turns=turns, opens_ms=0, closes_ms=length_ms)
            for n in range(sessions)
        ),
        length_ms=length_ms,
    )
    return Idle(World(script)).world


def fan_out(width):
    return STEP._replace(tool_ms=0, agents=((STEP,) * 3,) * width)


def test_a_probe_opens_the_window_and_later_use_does_not_move_its_reset():
    world = world_of()
    world.time.run_until(START_MS + HOUR)
    assert world.probe("alpha").five_hour_resets_ms == START_MS + 6 * HOUR
    world.time.run_until(START_MS + 5 * HOUR)
    world.spend_outside("alpha", 40)
    assert world.probe("alpha")[:2] == (pytest.approx(0.4, abs=1e-4), START_MS + 6 * HOUR)
    world.time.run_until(START_MS + 7 * HOUR)
    assert world.probe("alpha")[:2] == (pytest.approx(0, abs=1e-4), START_MS + 12 * HOUR)


def test_the_week_outlasts_the_window_and_resets_at_its_fixed_time():
    world = world_of(size=4, windows_in_a_week=5, week_resets_ms=DAY)
    world.spend_outside("alpha", 200)
    figures = world.accounts["alpha"].figures
    assert figures(START_MS)[:3:2] == (0.5, 0.1)
    assert figures(START_MS + 6 * HOUR)[:3:2] == (0, 0.1)
    assert figures(START_MS + 3 * DAY)[2:4] == (0, START_MS + 8 * DAY)


def test_requests_in_flight_carry_an_account_past_its_limit():
    world = world_of(STEP, STEP, sessions=9, five_hour=0.99)
    world.run()
    assert world.books.peak == pytest.approx(1.08)
    assert len(world.books.walls) == 9


@pytest.mark.parametrize(("beta", "share"), [(0.79, 1), (0.80, 0)])
def test_a_walled_session_goes_on_after_the_reset_and_counts_while_there_is_room(beta, share):
    world = world_of(STEP, five_hour=1, five_hour_resets_ms=HOUR, beta=beta)
    world.run()
    result = measure(world, Run("", "", 0), "")
    assert (result.work_points, result.walls, result.walls_with_room) == (1, 1, share)
    assert result.minutes_stopped == pytest.approx(60 + 95 / 60, abs=0.01)
    assert result.minutes_stopped_with_room == share * result.minutes_stopped


@pytest.mark.parametrize(
    ("requests", "at_s", "lost", "work"),
    [
        pytest.param((STEP,) * 3, 25, 1, 3, id="streaming"),
        pytest.param((STEP,) * 3, 35, 1, 3, id="tool"),
        pytest.param((STEP,), 60, 0, 1, id="idle"),
    ],
)
def test_what_a_restart_cuts_is_paid_for_and_done_again(requests, at_s, lost, work):
    world = world_of(*requests)
    world.time.run_until(START_MS + at_s * SECOND)
    world.sessions["s0"].restart("beta", prompt=True)
    world.run()
    assert (world.books.lost_points, world.books.work_points) == (lost, work)
    assert world.books.cuts == (lost > 0)
    assert world.books.recache_points == pytest.approx(3 if lost else 0)


def test_after_a_restart_subagents_go_on_from_their_last_result():
    world = world_of(fan_out(4), STEP)
    world.time.run_until(START_MS + 45 * SECOND)
    world.sessions["s0"].restart("beta", prompt=True)
    world.run()
    books = world.books
    # The tool that each was running, and the request that continues them. Five contexts move.
    assert (books.lost_points, books.work_points, books.cuts) == (4 + 1, 14, 1)
    assert books.recache_points == pytest.approx(5 * 3)


def test_with_no_restart_subagents_that_a_wall_ended_start_over_and_that_is_a_cut():
    world = world_of(fan_out(4), STEP, five_hour=0.96, five_hour_resets_ms=30 * MINUTE)
    world.run()
    books = world.books
    assert (books.lost_points, books.work_points, books.cuts) == (4 + 1, 14, 1)
    assert (len(books.walls), books.kills) == (1, [])


@pytest.mark.parametrize(("at_s", "stopped_ms"), [(15, 700), (60, 0)])
def test_a_restart_counts_as_a_stop_if_work_waits_for_it(at_s, stopped_ms):
    world = world_of(STEP, STEP)
    world.time.run_until(START_MS + at_s * SECOND)
    world.sessions["s0"].restart("beta", prompt=True)
    world.run()
    assert sum(stop.until_ms - stop.from_ms for stop in world.books.stops) == stopped_ms


def test_a_late_and_coarse_meter_hides_use_but_never_a_wall():
    world = world_of(five_hour=0.5, meter_lag_ms=(30 * SECOND, MINUTE), meter_step=0.01)
    world.spend_outside("alpha", 10.9)
    shown = []
    for at_s in (29, 61):
        world.time.run_until(START_MS + at_s * SECOND)
        shown.append(world.probe("alpha").five_hour)
    assert shown == pytest.approx([0.5, 0.6])
    world.spend_outside("alpha", 40)
    assert world.probe("alpha").wall


def test_the_status_line_trails_the_reply_and_stops_at_100():
    world = world_of(STEP._replace(points=9), STEP, five_hour=0.95123)
    world.time.run_until(START_MS + MINUTE)
    shown = [(at_ms, window and window.percent) for at_ms, window in world.manager.draws]
    assert shown == [(300, None), (10_300, 95.1), (20_300, 100)]


def test_sleep_delays_the_machine_and_not_the_rest_of_the_world():
    world = world_of(STEP, outside=((MINUTE, 5),))
    world.time.sleep(HOUR)
    world.time.run_until(START_MS + HOUR)
    assert (world.books.outside_points, world.books.work_points) == (5, 0)
