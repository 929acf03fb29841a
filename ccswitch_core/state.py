"""What the log adds up to. Only `evolve` makes these values, and their fields are internal."""

from enum import StrEnum
from typing import Any

from attrs import field

from ccswitch_core.actions import Hold, MoveKind, Reason, Respawn, Restore, Severity
from ccswitch_core.facts import (
    Activity,
    Boundary,
    Finding,
    Launch,
    Loss,
    Pane,
    Priority,
    Process,
    Reading,
    Relayed,
    Request,
    Row,
    RowKind,
    Task,
)
from ccswitch_core.policy import Policy
from ccswitch_core.tuning import Tuning
from ccswitch_core.units import DURATION, INSTANT, RESET, WORDING
from ccswitch_core.values import frozen, replace

# The scope of a cap that stops every model.
WHOLE = "account"


@frozen(kw_only=True)
class Cap:
    """The record of a wall. The account, or one model on it, takes no session until it ends."""

    since_ms: int = field(metadata=INSTANT)
    until_ms: int = field(metadata=RESET)
    # A probe met the same wall, so a probe can also show that it was lifted.
    probed: bool = False


@frozen(kw_only=True)
class Point:
    at_ms: int = field(metadata=INSTANT)
    amount: int


@frozen(kw_only=True)
class Recaching:
    """Contexts that were just cached again on one account, watched to learn what that cost."""

    # The size of each.
    tokens: tuple[Point, ...] = ()
    # The account's 5-hour figure: once before them, and then as it was read.
    figures: tuple[Point, ...]
    resets_ms: int = field(metadata=RESET)
    # More was cached than `tokens` says.
    spoiled: bool = False


@frozen(kw_only=True)
class Learned:
    """What moves have shown. `fold.learning` gives the figures that the rules go by."""

    moves: int = 0
    # In the unit of `Tuning.recache_bp`, with its standard error. Both are 0 before any move.
    recache_bp: int = 0
    recache_error_bp: int = 0
    lags_ms: tuple[int, ...] = field(default=(), metadata=DURATION)


@frozen(kw_only=True)
class Pace:
    """The fleet's burn at size 1 and the sessions that spent, each summed over the latest ticks."""

    burn_bp: int = 0
    sessions: int = 0


@frozen(kw_only=True)
class Span:
    from_ms: int = field(metadata=RESET)
    until_ms: int = field(metadata=RESET)


@frozen(kw_only=True)
class History:
    """What an account has spent in the last weeks. `fold.history` keeps it."""

    # When it was first read. What came before is known only as a sum.
    since_ms: int = field(metadata=INSTANT)
    # The rise of its week's figure in each hour, and the last of those hours, counted from 1970.
    spent_bp: tuple[int, ...] = ()
    hour: int = 0
    # When it was past a hard line.
    full: tuple[Span, ...] = ()
    # How far each of its two windows has risen while both were watched.
    five_hour_bp: int = 0
    week_bp: int = 0

    @property
    def first_hour(self) -> int:
        return self.hour - len(self.spent_bp) + 1


@frozen(kw_only=True)
class Account:
    reading: Reading | None = None
    # The last probe's reading, which is sure to be this account's.
    probed: Reading | None = None
    # A few older readings, minutes apart, that show how fast it burns.
    earlier: tuple[Reading, ...] = ()
    # The last few, seconds apart, that show how far a late reply may lag.
    recent: tuple[Reading, ...] = ()
    # When a reading last showed other figures than the one before it.
    changed_ms: int = field(default=0, metadata=INSTANT)
    recaching: Recaching | None = None
    history: History | None = None
    caps: dict[str, Cap] = field(factory=dict)
    # When the API refused its token.
    refused_ms: int | None = field(default=None, metadata=INSTANT)
    token_problem: str | None = None
    token_problem_ms: int = field(default=0, metadata=INSTANT)
    probe_asked_ms: int = field(default=0, metadata=INSTANT)
    probe_answered_ms: int = field(default=0, metadata=INSTANT)
    probe_open: bool = False
    # The probe before the open one never answered, so no move waits for this one.
    probe_missed: bool = False
    probe_problem: str | None = None
    probe_broken: bool = False
    # When the first of the probes that have failed in a row did.
    probe_failing_ms: int = field(default=0, metadata=INSTANT)
    # As in `Probed`, and the other names whose tokens draw on the same limits.
    owner: str | None = None
    twins: tuple[str, ...] = ()


class Phase(StrEnum):
    """How far the main thread's turn has come, by the transcript."""

    NONE = "none"
    STREAMING = "streaming"
    TOOL = "tool"
    DELEGATED = "delegated"  # waits for subagents and nothing else
    DONE = "done"
    INTERRUPTED = "interrupted"
    UNANSWERED = "unanswered"  # our hook has stopped its prompt, for a move
    FAILED = "failed"


WORKING = (Phase.STREAMING, Phase.TOOL, Phase.DELEGATED)


class Trouble(StrEnum):
    """What has stopped a turn short of its task."""

    WALL = "wall"
    GRACE = "grace"  # past the limit, and told to wrap up
    NEAR_LIMIT = "checkpoint"  # near the limit, and told to wrap up
    WEDGE = "wedge"
    AUTH = "auth"
    INCURABLE = "incurable"
    UNKNOWN = "unknown"


@frozen(kw_only=True)
class Fault:
    trouble: Trouble
    row: Row
    # For a wall: the API's name for the limit, or `model`.
    limit: str | None = None
    model: str | None = None
    resets_ms: int | None = field(default=None, metadata=RESET)


@frozen(kw_only=True)
class Turn:
    """What the transcript says of the latest turn."""

    phase: Phase = Phase.NONE
    # The newest error that no real reply has followed, even while a new attempt is under way.
    error: Fault | None = None
    wrap_up: Fault | None = None
    sidechain_wall: Fault | None = None
    prompt_ms: int = field(default=0, metadata=INSTANT)
    human_ms: int = field(default=0, metadata=INSTANT)
    reply: Row | None = None
    results: tuple[str, ...] = ()
    queued: int = 0

    @property
    def reply_ms(self) -> int:
        return self.reply.at_ms if self.reply else 0

    @property
    def failed_to_compact(self) -> bool:
        error = self.error if self.phase is Phase.FAILED else None
        return error is not None and error.row.kind is RowKind.COMPACTION


@frozen(kw_only=True)
class Run:
    """What is known of a session's current launch. A move starts a new one."""

    started: bool = False
    # Its move was given up as failed before it started. If it still does, the move has worked.
    late: bool = False
    # It started, but then would not go on, and has been counted as a failed resume.
    balked: bool = False
    # It resumes the conversation on another account than the launch before it.
    changed_account: bool = False
    # The kinds of thing that its move could not carry over.
    lost: tuple[str, ...] = ()
    gone: bool = False
    exit_status: int | None = None
    # Transcript rows from before this were written under another launch.
    since_ms: int = field(default=0, metadata=INSTANT)
    registry: Activity | None = None
    # When the registry began to show the dialog that is open.
    dialog_ms: int = field(default=0, metadata=INSTANT)
    sent_ms: int = field(default=0, metadata=INSTANT)
    hook_ms: int = field(default=0, metadata=INSTANT)
    prompt_ms: int = field(default=0, metadata=INSTANT)
    human_ms: int = field(default=0, metadata=INSTANT)
    failure_ms: int = field(default=0, metadata=INSTANT)
    # When a hook last reported the end of a turn.
    ended_ms: int = field(default=0, metadata=INSTANT)
    in_turn: bool = False
    agents: tuple[str, ...] = ()
    shells: tuple[str, ...] = ()
    # As the last stop listed them. Only the next stop proves that they have ended.
    tasks: tuple[Task, ...] = ()
    findings: tuple[Finding, ...] = ()
    findings_ms: int = field(default=0, metadata=INSTANT)
    # Those of the launch's `awaited` that have not come back yet.
    awaited: tuple[str, ...] = ()
    turn: Turn = field(factory=Turn)
    # The last wall that a subagent hit.
    agent_wall: Fault | None = None
    # The wall that the last look found in the open dialog.
    dialog_wall: Fault | None = None
    transcript_size: int = 0
    # The hook that holds a new turn's prompt, and those that wait within a turn.
    held_prompt: Boundary | None = None
    boundaries: tuple[Boundary, ...] = ()
    # What its relay keeps back, and when that last gave up a turn to the program.
    relay: Boundary | None = None
    returned_ms: int = field(default=0, metadata=INSTANT)
    # When a hook was last seen to wait at a boundary, or to have left it.
    boundary_ms: int = field(default=0, metadata=INSTANT)
    hold: Hold | None = None
    hold_ms: int = field(default=0, metadata=INSTANT)
    # How many times `hard_grace_ms` the hold is for. It is fixed as the hold begins.
    graces: int = 1
    pane: Pane | None = None
    pane_ms: int = field(default=0, metadata=INSTANT)
    key_ms: int = field(default=0, metadata=INSTANT)
    keys_show: bool = False
    # The findings of the last look.
    seen: tuple[Finding, ...] = ()
    inspect_ms: int = field(default=0, metadata=INSTANT)
    # When a rehearsal was last asked for, when one last ended, and why that one failed.
    rehearse_ms: int = field(default=0, metadata=INSTANT)
    rehearsed_ms: int = field(default=0, metadata=INSTANT)
    start_problem: str | None = field(default=None, metadata=WORDING)
    reading: Reading | None = None
    # A dialog has been open since that reading, and may have kept the next from the status line.
    behind_dialog: bool = False
    # When a long silence ended that it was busy through. The machine may have slept.
    woke_ms: int = field(default=0, metadata=INSTANT)
    # Its windows reset at other times than its account's, so it may be on another account.
    misfit: bool = False
    misfit_ms: int = field(default=0, metadata=INSTANT)
    parked_ms: int = field(default=0, metadata=INSTANT)
    parked_until_ms: int | None = field(default=None, metadata=RESET)
    # It hit a wall while no account had room. It is then woken even at its heal limit.
    had_no_room: bool = False
    # The first of the ticks in a row that have found it stuck while an account had room.
    stuck_ms: int = field(default=0, metadata=INSTANT)

    @property
    def relayed(self) -> Relayed | None:
        return self.relay.relayed if self.relay else None


@frozen(kw_only=True)
class Move:
    """A restart that was chosen, and is not yet confirmed or failed."""

    intent: Respawn
    at_ms: int = field(metadata=INSTANT)
    dispatched: bool = False
    problem: str | None = None
    pane: Process | None = None


@frozen(kw_only=True)
class Spent:
    """A restart in the last 24 hours. It counts towards the limits only if it `killed` a client."""

    kind: MoveKind
    at_ms: int = field(metadata=INSTANT)
    killed: bool
    # It was made for a session that had stopped. Such restarts have limits of their own.
    rescue: bool


class FirstReply(StrEnum):
    """Whether a moved session is still to have the first real reply that shows that the move
    worked.
    """

    NOT_DUE = "not-due"
    WHEN_PROMPTED = "when-prompted"
    DUE = "due"


@frozen(kw_only=True)
class Session:
    launch: Launch
    account: str
    conversation: str | None = None
    name: str | None = None
    model: str | None = None
    # The model of its subagents, once one of them has met that model's own limit.
    subagent_model: str | None = None
    # Until when to avoid each account whose wall for that model gave no reset.
    avoids: dict[str, int] = field(factory=dict, metadata=RESET)
    context_tokens: int = 0
    run: Run = Run()
    move: Move | None = None
    first_reply: FirstReply = FirstReply.NOT_DUE
    # Its context has to be cached again, and no reading yet shows what that has cost.
    owes: bool = False
    # When it last used its cache, and when it last had to cache all of its context.
    cached_ms: int = field(default=0, metadata=INSTANT)
    recached_ms: int = field(default=0, metadata=INSTANT)
    spent: tuple[Spent, ...] = ()
    # The moves that have failed in a row, and when and why the last did.
    failures: int = 0
    failed_ms: int = field(default=0, metadata=INSTANT)
    failure: str = field(default="its last move failed", metadata=WORDING)
    # The cause of that failure without its wording, and the last one that the operator was told.
    failure_cause: str = ""
    told_cause: str = ""
    # The error rows that have capped an account or refused its token, so that none does twice.
    charged: tuple[str, ...] = ()
    pinned: bool = False
    priority: Priority = Priority.NORMAL
    request: Request | None = None
    # Its restores in a row, each within an hour of the one before, and when the last was.
    restores: int = 0
    restored_ms: int = field(default=0, metadata=INSTANT)
    # What the log last said of it. No move or alert goes by it, but what a pause says does.
    reason: Reason = Reason.FINE
    why: str = field(default="", metadata=WORDING)
    # As in the last `Stay`: the move that only a pause has kept back.
    paused_cause: Reason | None = None
    paused_to: str | None = None

    @property
    def id(self) -> str:
        return self.launch.session

    @property
    def counted_on(self) -> str:
        """The account that the session counts against.

        From the choice of a move, that is its destination.
        """
        return self.move.intent.to if self.move else self.account

    @property
    def label(self) -> str:
        """The session's name for a person, such as `7f8d9ca8 fix-login (main:api %3, in app)`."""
        launch = self.launch
        window = launch.window.label if launch.window else None
        terminal = " ".join(filter(None, [window, launch.pane]))
        folder = f"in {launch.folder.rpartition('/')[2] or launch.folder}"
        where = ", ".join(filter(None, [terminal, folder]))
        return f"{' '.join(filter(None, [self.id, self.name]))} ({where})"

    def with_run(self, **changes: Any) -> "Session":
        return replace(self, run=replace(self.run, **changes))


class Fate(StrEnum):
    """How a session came to an end that nobody chose."""

    # It went with tmux or the machine, and a restore can bring it back.
    LOST = "lost"
    # A signal has just ended it. It counts as lost if the machine now restarts.
    SIGNALLED = "signalled"
    # A move ended its client, and the next client did not start.
    STRANDED = "stranded"


@frozen(kw_only=True)
class Ended:
    """A session that ended against its owner's will. It is kept until its conversation runs."""

    # The session as it last was.
    session: Session
    fate: Fate = Fate.LOST
    at_ms: int = field(metadata=INSTANT)
    # What the operator is told of the relaunch or the restore that failed. Neither is tried again.
    problem: str | None = field(default=None, metadata=WORDING)
    # For a stranded session: the process of the pane that shows how to resume it.
    pane: Process | None = None
    # The rest is for a lost session.
    cause: Loss = Loss.REBOOT
    asked: bool = False
    # The restore that is under way, and whether its tmux window is known to be open.
    intent: Restore | None = None
    tried_ms: int = field(default=0, metadata=INSTANT)
    opened: bool = False
    tries: int = 0


@frozen(kw_only=True)
class LeftOut:
    """Subagents that a move ended, and that the model did not continue even when reminded."""

    agents: tuple[str, ...]
    at_ms: int = field(metadata=INSTANT)


@frozen(kw_only=True)
class Letter:
    """An alert or a piece of news on its way through one channel."""

    at_ms: int = field(metadata=INSTANT)
    # Only news has its text here. An alert is worded afresh for each try.
    news: str | None = field(default=None, metadata=WORDING)
    # How often it has been sent with this severity, when last, and whether that try arrived.
    severity: Severity | None = None
    tries: int = 0
    tried_ms: int = field(default=0, metadata=INSTANT)
    arrived: bool = False


@frozen(kw_only=True)
class Channel:
    # By key. An alert's letter stays for as long as the alert does.
    letters: dict[str, Letter] = field(factory=dict)
    # By cause: the letter of the last warning that arrived, even if its alert has ended since.
    warned: dict[str, Letter] = field(factory=dict)
    # Why its last delivery failed, and when the first of those that have failed in a row did.
    problem: str | None = None
    failing_ms: int = field(default=0, metadata=INSTANT)


@frozen(kw_only=True)
class State:
    now_ms: int = field(default=0, metadata=INSTANT)
    # As in the last `Tick`.
    zone: str = ""
    zone_ms: int = field(default=0, metadata=DURATION)
    policy: Policy = field(factory=Policy)
    accounts: dict[str, Account] = field(factory=dict)
    sessions: dict[str, Session] = field(factory=dict)
    ended: dict[str, Ended] = field(factory=dict)
    # By session. It outlasts the session, since a headless job ends with that very turn.
    left_out: dict[str, LeftOut] = field(factory=dict)
    tick_ms: int = field(default=0, metadata=INSTANT)
    # When the next step is due, if no event starts one first.
    wake_ms: int = field(default=0, metadata=INSTANT)
    paused: bool = False
    failed_resumes: int = 0
    # The last of those changed account, so a resume on the same account does not end the row.
    failed_across: bool = False
    problems: dict[str, str] = field(factory=dict)
    # What the operator has been told and is still so, by key.
    alerts: dict[str, str] = field(factory=dict, metadata=WORDING)
    dismissed: tuple[str, ...] = ()
    channels: dict[str, Channel] = field(factory=dict)
    digest_ms: int = field(default=0, metadata=INSTANT)
    learned: Learned = Learned()
    pace: Pace = Pace()
    # When each token that is in use was stored, by account.
    tokens_added_ms: dict[str, int] = field(factory=dict, metadata=RESET)

    @property
    def lost(self) -> dict[str, Ended]:
        return self.ended_as(Fate.LOST)

    def ended_as(self, fate: Fate) -> dict[str, Ended]:
        return {name: each for name, each in self.ended.items() if each.fate is fate}

    @property
    def tuning(self) -> Tuning:
        return self.policy.tuning

    def account(self, name: str) -> Account:
        return self.accounts.get(name, _UNREAD)

    def with_account(self, name: str, account: Account) -> "State":
        return replace(self, accounts={**self.accounts, name: account})

    def with_session(self, session: Session) -> "State":
        return replace(self, sessions={**self.sessions, session.id: session})

    def without_session(self, session: Session) -> "State":
        return replace(self, sessions={k: v for k, v in self.sessions.items() if k != session.id})

    def with_ended(self, ended: Ended) -> "State":
        return replace(self, ended={**self.ended, ended.session.id: ended})

    def without_alert(self, key: str) -> "State":
        alerts = {k: v for k, v in self.alerts.items() if k != key}
        return replace(self, alerts=alerts, dismissed=tuple(k for k in self.dismissed if k != key))


_UNREAD = Account()
