"""The figures that the rules were tuned with. They are part of the policy, and so of the log.

The config file cannot set them. A program that uses the core can.
"""

from ccswitch_core.units import DAY, HOUR, MINUTE, SECOND
from ccswitch_core.values import frozen


@frozen(kw_only=True)
class Tuning:
    # Readings.

    # Replies to different sessions arrive out of order. That explains a fall this small and soon.
    reorder_ms: int = 10 * SECOND
    reorder_bp: int = 500
    # The status line runs this long after its reply.
    status_line_lag_ms: int = 500
    # A reply's figures date from its start, which may be this long before they are seen.
    long_reply_ms: int = MINUTE
    # Two resets this close belong to one window.
    same_reset_ms: int = 10 * MINUTE
    # Two tokens of one account show weeks this close, if both were read lately.
    same_week_bp: int = 500
    # A reply that repeats the known figures is logged after this much of `probe_every_ms`.
    repeat_reading_pct: int = 25
    # A low reading counts as unknown after this many full probes were due and gave no new one.
    stale_after_probes: int = 3
    # Readings are sampled no closer together than this.
    burst_gap_ms: int = 10 * SECOND
    # A week holds this many full 5-hour windows until more is known. Few plans hold fewer.
    windows_in_a_week: int = 5

    # Caps and tokens.

    # A cap lasts this long at least, so that a past or missing reset cannot start a loop.
    min_cap_ms: int = 5 * MINUTE
    # A session that left such a cap for its subagents' sake does not go back for this long.
    avoid_ms: int = DAY
    # A wall that gives no reset is put down to a window only if that was read as this full.
    wall_blames_window_bp: int = 5000
    # The week must be fuller still, since its cap lasts for days.
    wall_blames_week_bp: int = 9000
    token_retry_ms: int = 5 * MINUTE
    # How long a token lasts, and how long before its end the operator is warned.
    token_life_ms: int = 365 * DAY
    token_notice_ms: int = 30 * DAY

    # The clock.

    # Processes read the clock a moment before they get the lock. A step back this small is that.
    clock_jitter_ms: int = 2 * SECOND
    # A date this far ahead is from before the clock was set back.
    clock_ahead_ms: int = 10 * SECOND
    # Whatever happens is seen within two ticks.
    seen_within_ms: int = 2 * MINUTE

    # Burn.

    # A burn is measured between readings that are this far apart, at least and at most.
    steady_gap_ms: int = 5 * MINUTE
    steady_within_ms: int = 30 * MINUTE
    # A session goes on this long before every thread is at a boundary. The meter's lag is added.
    burst_ahead_ms: int = MINUTE
    # So many subagents on one account are a swarm, and each is taken to burn this much at size 1.
    swarm_size: int = 6
    swarm_bp_per_hour: int = 3000
    # A session that has been idle for this long is not counted on to spend.
    left_open_ms: int = 15 * MINUTE

    # Spending the week.

    # What is left of a week takes this long to spend for each 5-hour window that it would fill.
    window_takes_ms: int = DAY
    # An account ranks this much lower for each day by which its week could wait.
    day_of_slack_bp: int = 500
    # A session should be able to stay for this long. An account that it would have to leave at once
    # ranks as if its week could wait for that long.
    stay_ms: int = 7 * HOUR
    most_slack_ms: int = 10 * DAY
    # The usual pace is a mean over about this many ticks of a session at work. What it is first
    # taken to be counts for that many.
    pace_ticks: int = 1000
    assumed_pace_ticks: int = 30
    # Quota is scarce where the weeks are spent to this share.
    scarce_pct: int = 50
    # A session whose cache has gone cold moves to an account that ranks this much higher.
    afresh_gain_bp: int = 1000

    # The forecast.

    # With a shorter past than this, it does not say that room lasts.
    least_history_hours: int = 12
    # Demand that is not the usual is taken to last this long.
    unusual_hours: int = 8
    # It is reviewed this often. It warns of a time without room that is this near, and that would
    # stop this much work. It takes the warning back if even this much demand would be met.
    forecast_every_ms: int = 15 * MINUTE
    warn_within_ms: int = DAY
    long_dry_ms: int = HOUR
    unwarn_demand_pct: int = 150

    # Learning from moves.

    # Until moves show otherwise: what caching so many tokens of context again takes from a size-1
    # account's 5-hour window. It may be out by as much again.
    recache_bp: int = 300
    recache_tokens: int = 200_000
    cache_life_ms: int = HOUR
    # A meter that is later than this cannot be measured. A move is watched for twice as long.
    meter_settles_ms: int = 90 * SECOND
    # The meter may show only whole percents.
    meter_noise_bp: int = 50
    # How much the cost differs between sessions, and the least error that the estimate keeps.
    recache_spread_pct: int = 25
    recache_drift_pct: int = 10
    # One measurement counts as this many times the estimate at most.
    recache_surprise: int = 4
    # A cost that ruled out every move could never be corrected by one.
    least_recache_bp: int = 10
    most_recache_bp: int = 1500

    # Whether a move is worth making.

    # A destination must stay better with this much more spent, or the session would soon be back.
    margin_bp: int = 300
    # The context that a subagent is taken to have, which a move caches again too.
    subagent_tokens: int = 30_000
    # Past its polite line, the session's share of the room must be this many times the cost.
    payback: int = 3
    # For a session that can still work, it must also last this long, against the session's own.
    outlast_pct: int = 200

    # This long before a reset a low session may go on to the hard line, and then to just short
    # of the refuse line, at which the others would park too.
    leftovers_ms: int = HOUR
    last_leftovers_ms: int = 15 * MINUTE
    kept_back_bp: int = 150

    # Staggering.

    # A large context is cached again at once, so the meter must show one before the next arrives.
    large_tokens: int = 100_000
    large_gap_ms: int = MINUTE
    # The cost of a move may be this many times the estimate.
    cost_factor: int = 3
    # At a reset this many clients start at once. The next follows one that is up, or a gap later.
    wakes_at_once: int = 4
    wake_gap_ms: int = 3 * SECOND
    # The same for the moves of headless sessions, which may meet one wall in any number.
    moves_at_once: int = 8
    move_gap_ms: int = 10 * SECOND

    # What a session is doing.

    # The registry may trail a prompt by this much.
    registry_lag_ms: int = 2 * SECOND
    # A resumed client is idle for a moment before it submits the continue prompt.
    prompt_due_ms: int = 30 * SECOND
    # The registry turns idle only after every Stop hook, the user's too, has returned.
    stop_hooks_ms: int = 15 * SECOND
    # An error may reach the transcript this long after the hook that announces it.
    error_row_ms: int = 2 * SECOND
    # The client writes a tool's result within about this long.
    result_row_ms: int = 250
    # A person is at work for this long after a key, and longer if it may have left a draft.
    key_quiet_ms: int = 3 * SECOND
    drafting_ms: int = 30 * SECOND
    # A finding that has lasted this long is no lag between the client's files.
    finding_sure_ms: int = 3 * SECOND
    # A session is dormant this long after its last turn, and is then left until its next prompt.
    dormant_session_ms: int = 15 * MINUTE

    # Holds.

    # A move waits `hard_grace_ms` for each subagent, up to this many.
    most_graces: int = 10
    # How long a thread is held beyond `hard_grace_ms`, and a subagent of a parked session in all.
    hold_slack_ms: int = 30 * SECOND
    parked_hold_ms: int = 5 * HOUR
    # A prompt is held for this long at most, and then goes to the account that it has.
    prompt_hold_ms: int = 20 * SECOND
    # A hook this near its deadline may let go before the kill lands.
    hold_safety_ms: int = 3 * SECOND

    # How soon to look again at what ends without an event.

    recheck_registry_ms: int = 250
    recheck_error_ms: int = 500
    recheck_stop_hooks_ms: int = SECOND
    recheck_without_hooks_ms: int = 5 * SECOND
    recheck_person_ms: int = 5 * SECOND
    recheck_parked_work_ms: int = 10 * SECOND
    recheck_wedged_work_ms: int = 30 * SECOND
    recheck_stopped_ms: int = MINUTE

    # The course of a move.

    # How long a look at a pane is good for, if it allows a kill and if it does not.
    good_look_ms: int = 3 * SECOND
    bad_look_ms: int = 30 * SECOND
    look_limit_ms: int = 20 * SECOND
    # A rehearsal that failed is tried again by the next tick. One with no answer is given up.
    bad_rehearsal_ms: int = 55 * SECOND
    rehearsal_limit_ms: int = 20 * SECOND
    # The last look at a session is at most this much older than the order to kill.
    last_look_ms: int = SECOND
    # No kill starts later than this after it was chosen.
    kill_within_ms: int = 20 * SECOND
    # A move has failed if the new client has not started in this time.
    start_within_ms: int = 30 * SECOND

    # Limits on restarts.

    # For each session, counted apart for the restarts that rescue it and for all others.
    restarts_per_hour: int = 10
    # The wait after each failed move in a row. From the last on, each tick tries again.
    move_back_off_ms: tuple[int, ...] = (SECOND, 4 * SECOND, 16 * SECOND, 55 * SECOND)
    # The client has already retried for about three minutes at a wedge, so the first is short.
    wedge_back_off_ms: tuple[int, ...] = (5 * SECOND, 2 * MINUTE, 10 * MINUTE, 30 * MINUTE)
    failed_resumes_limit: int = 2
    # A caller that does not wait is given the error after so many failed moves, in place of a
    # longer back-off, or once something that should have passed has lasted this long.
    headless_tries: int = 3
    headless_wait_ms: int = MINUTE
    headless_kept_ms: int = 30 * MINUTE

    # Lost sessions.

    restorable_ms: int = 7 * DAY
    # A restore whose tmux window never reaches the gate is given up after this many tries.
    restore_tries: int = 2
    # The session itself may be what kills tmux, so `auto` stops after this many quick restores.
    auto_restores: int = 3
    # A shutdown takes this long at most, from its first signal to the last step.
    shutdown_ms: int = 2 * MINUTE

    # Probes.

    # A probe that has not answered by now died with the process that ran it.
    probe_limit_ms: int = 20 * SECOND
    # How long a session is watched, and an account lies unused, before either is probed less.
    settled_ms: int = 5 * MINUTE
    dormant_ms: int = 30 * MINUTE
    # A dormant account's interval, against a full probe's. Short of `stale_after_probes`.
    dormant_interval_pct: int = 250
    # Ticks do not come on the dot, so a probe may be made this much of its interval early.
    probe_early_pct: int = 10
    # An account is probed less only if this many times its burn would reach no line meanwhile.
    burn_factor: int = 2

    # Alerts.

    # Just short of a tick, so that the second tick to find a session stuck reports it.
    stuck_alert_ms: int = 45 * SECOND
    # One failed move may be a person who went on at the wrong moment.
    failed_moves_alert: int = 2
    # Longer than the client's own retries, which take about three minutes.
    no_reply_alert_ms: int = 5 * MINUTE
    # Longer than a laptop takes to find its network again.
    probes_failing_alert_ms: int = 5 * MINUTE
    # A person who is at the terminal has answered a question by then.
    question_alert_ms: int = 20 * SECOND

    # Messages.

    # A message about one session waits this long for others with the same cause.
    gather_ms: int = 5 * SECOND
    # The alerts of that cause that come later share one message in this time.
    follow_up_ms: int = 15 * MINUTE
    # The wait after each try that was not seen to arrive. The first outlasts any one delivery.
    send_back_off_ms: tuple[int, ...] = (30 * SECOND, MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE)
    # News that has not arrived by then is no longer news.
    news_ms: int = HOUR
    # A message lists this many sessions or causes, and counts the rest.
    most_listed: int = 3

    # Hints for the hooks.

    # What one request is taken to cost at worst, before and after the account's burn is known.
    unread_request_bp: int = 400
    known_request_bp: int = 60
    # Subagents can burst, so between the polite and hard lines each rise this large starts a step.
    watch_step_bp: int = 150
