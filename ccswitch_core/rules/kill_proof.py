"""No kill without proof. `obstacles` is the one judge, at the decision and again before the kill.

A restart needs four claims to be proved. An obstacle names the claim that is not, and the strongest
move that it stops. A polite move needs there to be none. An urgent move goes ahead if ccswitch can
save what would be dropped, or tell you what it was.
"""

from collections.abc import Iterable, Iterator
from enum import StrEnum

from ccswitch_core.actions import Force, Moment, Reason, Respawn
from ccswitch_core.assess.activity import (
    activity,
    has_stopped,
    is_unanswered,
    runs_a_command,
    stoppage,
)
from ccswitch_core.assess.holds import holds_prompt
from ccswitch_core.assess.ranking import can_stay
from ccswitch_core.assess.tiers import Tier
from ccswitch_core.facts import Activity, Finding, Found, Pane, Relayed
from ccswitch_core.rules import rehearsal
from ccswitch_core.state import Run, Session, State, Trouble
from ccswitch_core.values import frozen, replace


class Claim(StrEnum):
    """What must be proved before a kill. Scripts read these values, so they never change."""

    OURS = "ours"
    COMES_BACK = "comes-back"
    NOBODY_AT_IT = "nobody-at-it"
    NOTHING_IN_FLIGHT = "nothing-in-flight"


@frozen
class Obstacle:
    claim: Claim
    # The strongest move that it stops.
    stops: Force
    reason: Reason
    why: str
    # True if it usually ends by itself, and so needs no alert at once.
    passing: bool = False
    # When it lapses, unless a look finds it again.
    until_ms: int | None = None
    # What the person is told by a move that gets past it, and the log's word for that loss.
    loss: str | None = None
    kind: str = "background-work"


PANE_OBSTACLES = {
    Pane.SHARED: "it has no keeper, so a restart would end another program in its pane",
    Pane.NOT_FOREGROUND: "the client is suspended, or in the background",
    Pane.MISSING: "its pane is gone",
    Pane.UNREADABLE: "tmux or ps does not answer",
}
_OURS, _BACK, _NOBODY, _IN_FLIGHT = Claim
# `{}` is for the finding's own name. The last column is the loss.
_FINDINGS: dict[Found, tuple[Claim, Force, str, str | None]] = {
    Found.BACKGROUNDED: (_OURS, Force.FORCED, "its conversation has gone to the background", None),
    Found.OTHERS_TURN: (
        *(_OURS, Force.FORCED),
        "another client wrote the latest turn of its conversation, and a resume would take that",
        None,
    ),
    Found.SECOND_CLIENT: (_OURS, Force.EARLY, "another client has its conversation open", None),
    Found.UNSAVED: (_BACK, Force.FORCED, "its conversation is not all on disk", None),
    Found.UNWRITTEN: (_BACK, Force.FORCED, "its conversation has yet to reach the disk", None),
    # Only the successor sees the files as the session does, so it has the last word.
    Found.FILE_GONE: (_BACK, Force.EARLY, "a resume needs {}, which is gone", None),
    Found.ADDED_FOLDER: (
        *(_BACK, Force.EARLY),
        "a resume would forget its added folder {}",
        "its added folder {} (use /add-dir again)",
    ),
    Found.UNTRUSTED: (_BACK, Force.EARLY, "a resume would stop to ask if you trust {}", None),
    Found.LEFT_WORKTREE: (
        *(_BACK, Force.EARLY),
        "a resume would take it from {} back to its worktree",
        "your /cd to {}, since a resume goes back to its worktree",
    ),
    Found.REWOUND: (
        *(_BACK, Force.EARLY),
        "a resume would bring back the turns that you rewound",
        "your rewind to the first prompt, so the turns that it removed are back",
    ),
    Found.GRANT: (
        *(_BACK, Force.EARLY),
        "it was given a permission for this session only",
        "the permissions that you gave for this session only",
    ),
    Found.GUARD: (_BACK, Force.URGENT, "a resume could not keep {}", "{}"),
    Found.SKILL_HOOKS: (_BACK, Force.POLITE, "only a prompt can bring back the hooks of {}", None),
    Found.HALTED: (_BACK, Force.EARLY, "it runs nothing until you send a prompt, since {}", None),
    Found.WRAPPER: (
        *(_BACK, Force.URGENT),
        "a restart would end its wrapper too, which may then clean up",
        "what its wrapper had set up, since that was ended and run again",
    ),
    Found.UNTOUCHED: (_BACK, Force.FORCED, "{}", None),
    Found.JOB: (
        *(_IN_FLIGHT, Force.EARLY),
        "it has a scheduled job that a resume would not bring back",
        "its background work (cron), of which the model is told",
    ),
    Found.HOOK: (
        *(_IN_FLIGHT, Force.EARLY),
        "a hook of yours is still running",
        "a hook of yours that was still running, of which the model is told",
    ),
    Found.PROMPT_GUARD: (_BACK, Force.FORCED, "a hook of yours may yet block its prompt", None),
    Found.DRAFT: (_NOBODY, Force.URGENT, "it may have a draft that could not be saved", None),
    Found.EXITING: (_NOBODY, Force.FORCED, "the client is exiting", None),
    Found.EDITOR: (_NOBODY, Force.NOW, "{} is open in its terminal", "what was open in {}"),
}


def obstacles(state: State, session: Session) -> list[Obstacle]:
    """Every obstacle to restarting the session now, the gravest first."""
    found = [
        *_of_launch(state, session),
        *_of_findings(state, session, session.run.findings),
        *_of_start(state, session),
        *_of_person(state, session),
        *_of_work(state, session),
        *_of_look(state, session),
    ]
    return sorted(found, key=lambda obstacle: -obstacle.stops.rank)


def against(state: State, session: Session, force: Force) -> list[Obstacle]:
    """The obstacles that stop a move of this force."""
    return [obstacle for obstacle in obstacles(state, session) if obstacle.stops.rank >= force.rank]


def known_against(state: State, session: Session, force: Force) -> list[Obstacle]:
    """The obstacles that stop such a move, other than that its terminal has yet to be looked at."""
    found = against(state, session, force)
    return [obstacle for obstacle in found if obstacle.reason is not Reason.NOT_LOOKED_AT]


def lasting(state: State, session: Session) -> list[Obstacle]:
    """The obstacles that have arisen since the launch, and that only a person can end."""
    if session.move or session.launch.fixed:
        return []
    grave = [each for each in session.run.findings if each.what is not Found.SECOND_CLIENT]
    found = [*_of_findings(state, session, grave), *_of_start(state, session)]
    return [obstacle for obstacle in found if not obstacle.passing]


def _is_at_prompt(state: State, run: Run) -> bool:
    """True if a prompt has just emptied the input box, and has sent no request."""
    return holds_prompt(state, run) or is_unanswered(state, run)


def _of_launch(state: State, session: Session) -> Iterator[Obstacle]:
    if fixed := session.launch.fixed:
        yield Obstacle(_BACK, Force.FORCED, Reason.UNMOVABLE, f"it cannot be moved: {fixed}")
    if "processes" in state.problems:
        yield Obstacle(_OURS, Force.FORCED, Reason.BLIND, "the process table cannot be read")
    if session.run.started and session.conversation:
        return
    if session.run.relayed is Relayed.EXIT:
        why = "no hook and no transcript has shown which conversation it had"
        yield Obstacle(_BACK, Force.FORCED, Reason.UNMOVABLE, f"it cannot be moved: {why}")
    else:
        why = "the client has not started its session yet"
        yield Obstacle(_BACK, Force.FORCED, Reason.STARTING, why, passing=True)


def _of_start(state: State, session: Session) -> Iterator[Obstacle]:
    """The obstacle from a failed rehearsal.

    It does not hold for a session that has stopped, which is better off at a question that one key
    can answer.
    """
    run = session.run
    # The move at a prompt rehearses for itself, so an old failure does not stand in its way.
    tries_again = run.held_prompt and rehearsal.is_outdated(state, run)
    if run.start_problem and rehearsal.can_wait(state, session) and not tries_again:
        retry_ms = run.rehearsed_ms + state.tuning.bad_rehearsal_ms
        yield Obstacle(
            _BACK, Force.URGENT, Reason.RESUME_DIALOG, run.start_problem, until_ms=retry_ms
        )


def _of_findings(state: State, session: Session, findings: Iterable[Finding]) -> Iterator[Obstacle]:
    """The obstacles from these findings.

    Stopping a held prompt puts the conversation on disk and sets a skill's hooks again, so those
    two findings do not count then. A guard on prompts counts only then.
    """
    held = holds_prompt(state, session.run)
    moot = (Found.UNWRITTEN, Found.SKILL_HOOKS) if held else (Found.PROMPT_GUARD,)
    found = (each for each in findings if each.what not in (*moot, Found.UNARMED))
    return (_of_finding(state, session, each) for each in found)


def _of_finding(state: State, session: Session, finding: Finding) -> Obstacle:
    run, tuning, (claim, stops, why, loss) = session.run, state.tuning, _FINDINGS[finding.what]
    why, loss = why.format(finding.name), loss and loss.format(finding.name)
    obstacle = Obstacle(
        claim, stops, Reason.UNPROVED, why, passing=True, loss=loss, kind=finding.what.value
    )
    match finding.what:
        case Found.UNWRITTEN | Found.PROMPT_GUARD:
            return obstacle
        case Found.HOOK:
            # The longer it has run since the turn, the less often it is looked at.
            again_ms = max(tuning.recheck_person_ms, run.pane_ms - run.hook_ms)
            until_ms = run.pane_ms + min(again_ms, tuning.bad_look_ms)
            return replace(obstacle, reason=Reason.BACKGROUND_WORK, until_ms=until_ms)
        case Found.SKILL_HOOKS if session.launch.streamed and not _has_a_turn(state, session):
            return replace(obstacle, stops=Force.NOW)  # its next prompt is the program's own
        case Found.GUARD if session.launch.headless or not run.hook_ms:
            stops = Force.FORCED  # nothing could keep the next client stopped for a person
        case Found.DRAFT | Found.GUARD | Found.WRAPPER:
            stops = stops if _has_room(state, session) else Force.EARLY
            reason = Reason.TYPED_INPUT if finding.what is Found.DRAFT else obstacle.reason
            return replace(obstacle, stops=stops, reason=reason, passing=False)
        case Found.EXITING | Found.EDITOR:
            return replace(
                obstacle, reason=Reason.IN_USE, until_ms=run.pane_ms + tuning.bad_look_ms
            )
    if stops is Force.FORCED:
        why = f"it cannot be moved: {why}"
        obstacle = replace(obstacle, stops=stops, reason=Reason.UNMOVABLE, why=why)
    # The client's files trail each other by a moment, so a new finding may be only that.
    sure_ms = run.findings_ms + tuning.finding_sure_ms
    young = finding in run.findings and state.now_ms < sure_ms
    return replace(obstacle, passing=young, until_ms=sure_ms if young else None)


def _has_a_turn(state: State, session: Session) -> bool:
    return activity(state, session) is Activity.BUSY or has_stopped(state, session)


def _has_room(state: State, session: Session) -> bool:
    """True if the session can go on working on its own account for now."""
    return can_stay(state, session, Tier.OVERAGE) and not has_stopped(state, session)


def _of_person(state: State, session: Session) -> Iterator[Obstacle]:
    if runs_a_command(state, session):
        why = "something other than a turn runs in it, such as a ! command or /compact"
        loss = "the command that you were running"
        yield Obstacle(
            _NOBODY, Force.NOW, Reason.IN_USE, why, passing=True, loss=loss, kind="command"
        )
    if activity(state, session) is Activity.DIALOG:
        # The wall opens a menu of its own.
        fault = stoppage(state, session)
        stops = Force.EARLY if fault and fault.trouble is not Trouble.WEDGE else Force.NOW
        yield Obstacle(_NOBODY, stops, Reason.DIALOG, "a dialog waits for an answer", passing=True)


def _of_work(state: State, session: Session) -> Iterator[Obstacle]:
    """The obstacles from work in flight.

    The list from the last Stop hook outranks the registry, which calls a session with a teammate
    idle.
    """
    run, doing = session.run, activity(state, session)
    if doing is Activity.BUSY and not (run.agents or _is_at_prompt(state, run)):
        yield Obstacle(_IN_FLIGHT, Force.POLITE, Reason.IN_TURN, "its turn has not ended", True)
    agents = run.agents or any(boundary.agent for boundary in run.boundaries)
    shells = doing is Activity.BACKGROUND or (run.shells and doing is not Activity.IDLE)
    if agents or shells or run.tasks:
        kinds = dict.fromkeys([*(task.kind for task in run.tasks), *(["shell"] if shells else [])])
        why = f"it has background work ({', '.join(kinds)})" if kinds else "it has background work"
        ended = [kind for kind in kinds if kind != "subagent"]
        loss = f"its background work ({', '.join(ended)}), of which the model is told"
        yield Obstacle(
            _IN_FLIGHT,
            Force.EARLY,
            Reason.BACKGROUND_WORK,
            why,
            True,
            None,
            loss if ended else None,
        )
    if run.turn.queued:
        yield Obstacle(_IN_FLIGHT, Force.EARLY, Reason.QUEUED_MESSAGE, "a message is queued", True)


def is_looked_at(state: State, run: Run) -> bool:
    fresh = state.now_ms - run.pane_ms < state.tuning.good_look_ms
    return fresh and _looked_since_its_prompt(state, run)


def _looked_since_its_prompt(state: State, run: Run) -> bool:
    """True if the last look came after the last prompt, which emptied the input box."""
    return run.pane is not None and run.pane_ms >= min(run.prompt_ms, state.now_ms)


def _of_look(state: State, session: Session) -> Iterator[Obstacle]:
    run, tuning, age_ms = session.run, state.tuning, state.now_ms - session.run.pane_ms
    if not is_looked_at(state, run):
        why = "its terminal has not just been looked at"
        yield Obstacle(_NOBODY, Force.FORCED, Reason.NOT_LOOKED_AT, why, passing=True)
    if not _looked_since_its_prompt(state, run):
        return
    if run.pane in PANE_OBSTACLES:
        if age_ms < tuning.bad_look_ms:
            # After `fg`, a session that can still work runs a hook. One that has stopped does not.
            until_ms = run.pane_ms + tuning.bad_look_ms if has_stopped(state, session) else None
            # One look that fails, as on a busy machine, must not cost a caller its turn.
            passing = session.launch.headless and run.pane is Pane.UNREADABLE
            yield Obstacle(
                _OURS, Force.FORCED, Reason.PANE, PANE_OBSTACLES[run.pane], passing, until_ms
            )
    else:
        found = _of_findings(state, session, run.seen)
        yield from (each for each in found if (each.until_ms or state.now_ms + 1) > state.now_ms)
        yield from _of_keys(state, run)


def _of_keys(state: State, run: Run) -> Iterator[Obstacle]:
    """The obstacles from someone typing.

    The terminal shows keys, and the screen can add a draft.
    """
    # A prompt that the client sends of itself, as for a scheduled job, leaves the box as it is.
    emptied = run.pane is Pane.UNSEEN and run.sent_ms > run.ended_ms
    if _is_at_prompt(state, run) and (run.pane is Pane.READY or emptied):
        return  # a key that left no text, such as a change of focus
    typing = (Force.NOW, state.tuning.key_quiet_ms)
    drafting = (Force.URGENT, state.tuning.drafting_ms if run.pane is not Pane.READY else 0)
    for stops, lasts_ms in (typing, drafting):
        if run.key_ms and state.now_ms < (until_ms := run.key_ms + lasts_ms):
            yield Obstacle(_NOBODY, stops, Reason.TYPED_INPUT, "someone is typing", True, until_ms)
    if run.pane is Pane.TYPED:
        why = "it has text in its input box"
    elif run.key_ms:
        why = "it has had a key since its last prompt, which may have left a draft"
    elif run.pane is not Pane.READY and not run.keys_show:
        why = "neither its terminal nor its screen shows that its input box is empty"
    else:
        return
    yield Obstacle(_NOBODY, Force.EARLY, Reason.TYPED_INPUT, why)


def yields_to_a_key(intent: Respawn) -> bool:
    """True if a key that comes after the last look calls the kill off.

    It does not stop a move that the operator forced, or one that a prompt now waits for.
    """
    return intent.force is not Force.FORCED and intent.moment is not Moment.PROMPT
