"""One pretend Claude Code session: what it does, and what the shell would see of it."""

from attrs import evolve as replace

from ccswitch_core import events as on
from ccswitch_core.facts import Activity, Boundary, Hook, Pane, RowKind
from ccswitch_core.fold.turn import essential_rows
from tests.core import rows


class Client:
    def __init__(self, fleet, launch, account, *, hooks=True, registry=True, tokens=0):
        self.fleet, self.launch, self.account = fleet, launch, account
        self.id, self.conversation = launch.session, f"talk-{launch.session}"
        self.has_hooks, self.has_registry, self.tokens = hooks, registry, tokens
        self.model = launch.model or rows.SONNET
        self.pane, self.key_ms, self.keys_show, self.sent_ms = Pane.READY, 0, True, 0
        # What a step finds in its files, and what a look finds.
        self.findings, self.seen = (), ()
        self.asks_to_pay = False
        # What a move comes to, as a value of `simulations.shell.move.Fate`.
        self.resume = "starts"
        # What a rehearsal finds.
        self.start_problem, self.rehearsals = None, 0
        self.transcript, self.boundaries, self.spool = [], [], []
        self.activity = self.tool = None

    @property
    def session(self):
        return self.fleet.state.sessions[self.id]

    @property
    def reason(self):
        return self.session.reason

    @property
    def ids(self):
        return {"session": self.id, "launch": self.launch.number}

    def observations(self):
        shown = self.activity if self.has_registry else None
        prompts = [n for n, row in enumerate(self.transcript) if row.kind is RowKind.PROMPT]
        tail = self.transcript[prompts[-1] if prompts else 0 :]
        return [
            on.RegistrySeen(
                **self.ids, activity=shown, conversation=self.conversation, sent_ms=self.sent_ms
            ),
            on.Examined(**self.ids, findings=self.findings),
            on.TranscriptSeen(
                **self.ids,
                conversation=self.conversation,
                size=len(self.transcript),
                rows=essential_rows(tail),
            ),
            on.BoundariesSeen(**self.ids, boundaries=tuple(self.boundaries)),
        ]

    def look(self):
        fields = {"key_ms": self.key_ms, "keys_show": self.keys_show, "findings": self.seen}
        return on.PaneSeen(**self.ids, pane=self.pane, asks_for_credits=self.asks_to_pay, **fields)

    def rehearse(self):
        self.rehearsals += 1
        return on.Rehearsed(**self.ids, problem=self.start_problem)

    # These change the world and start no step.

    def write(self, *new):
        for row in new:
            self.fleet.now += 1
            name = f"{self.id}-{len(self.transcript)}"
            self.transcript.append(replace(row, at_ms=self.fleet.now, id=name))

    def hook(self, hook, **fields):
        fields = {"at_ms": self.fleet.now, "conversation": self.conversation, **fields}
        if self.has_hooks:
            self.spool.append(on.Hooked(**self.ids, hook=hook, **fields))

    def boot(self):
        self.activity = Activity.IDLE
        self.hook(Hook.START)

    def submit(self, *, human=True):
        self.activity = Activity.BUSY
        self.key_ms = 0 if human else self.key_ms
        self.hook(Hook.PROMPT)
        self.write(replace(rows.PROMPT, human=human))

    def stop_prompt(self):
        self.boundaries, self.activity = [], Activity.IDLE
        self.write(rows.PROMPT, rows.row(RowKind.PROMPT_STOPPED))

    def begin_to_send(self):
        self.fleet.now += 1
        if not self.fleet.hint(self)["hold_prompt"]:
            self.submit(human=True)
            return
        self.activity, self.key_ms = Activity.BUSY, 0
        self.hook(Hook.PROMPT)
        self.boundaries.append(Boundary(id="prompt", since_ms=self.fleet.now, prompt=True))

    def obey(self, answers):
        """What the waiting hooks do with the core's answers. True if any of them returned."""
        before = list(self.boundaries)
        for boundary in before:
            answer = answers.get(boundary.id)
            if answer and answer["until_ms"] <= self.fleet.now:
                self.boundaries.remove(boundary)
                if boundary.prompt:
                    self.write(rows.PROMPT)
                if answer["park"]:
                    self.activity = Activity.BUSY if self.session.run.agents else Activity.IDLE
        return before != self.boundaries

    # Each of these ends with a step.

    def shows(self, activity):
        self.activity = activity
        return self._step()

    def writes(self, *new):
        self.write(*new)
        return self._step()

    def prompt(self, *, human=True):
        self.submit(human=human)
        return self._step()

    def send(self):
        """A typed prompt, whose hook asks a step first if the hint says so."""
        self.begin_to_send()
        return self._step()

    def reply(self, **fields):
        return self.writes(rows.reply(model=self.model, context_tokens=self.tokens, **fields))

    def types_for(self, ms):
        """A key every two seconds, and a tick every minute."""
        for n in range(ms // 2000):
            self.key_ms = self.fleet.now
            self.fleet.wait(2000)
            if n % 30 == 29:
                self.fleet.tick()
        return self

    def start_tool(self):
        self.tool = f"tool-{len(self.transcript)}"
        return self.reply(tools=(self.tool,))

    def save_result(self):
        return self.writes(rows.row(RowKind.RESULT, tools=(self.tool,)))

    def finish_tool(self, *, saved=True):
        if saved:
            self.write(rows.row(RowKind.RESULT, tools=(self.tool,)))
        if self.has_hooks:
            boundary = Boundary(id=self.tool, since_ms=self.fleet.now, tools=(self.tool,))
            self.boundaries.append(boundary)
        return self._step()

    def start_agent(self, agent):
        self.hook(Hook.AGENT_START, agent=agent)
        return self._step()

    def agent_at_boundary(self, agent):
        self.boundaries.append(Boundary(id=agent, since_ms=self.fleet.now, agent=agent))
        return self._step()

    def stop(self, *, agents=(), shells=(), tasks=()):
        self.write(rows.reply(model=self.model, context_tokens=self.tokens), rows.TURN_END)
        self.hook(Hook.STOP, agents=agents, shells=shells, tasks=tasks)
        quiet = Activity.BACKGROUND if shells else Activity.IDLE
        return self.shows(Activity.BUSY if agents else quiet)

    def fail(self, *new, shows=Activity.IDLE):
        if self.activity is not Activity.BUSY:
            self.submit()
        self.write(*new)
        self.hook(Hook.FAILURE)
        return self.shows(shows)

    def hit_wall(self, **how):
        self.fleet.use(self.account, 108)
        return self.fail(rows.wall(resets_ms=self.fleet.resets[self.account]), **how)

    def meter(self, percent, **use):
        """A reply takes the account to this figure, and the status line reports it."""
        self.fleet.use(self.account, percent, **use)
        return self.report(self.fleet.reading(self.account, status_line=True))

    def report(self, reading):
        fields = {"reading": reading, "model": self.model, "context_tokens": self.tokens}
        self.spool.append(on.Metered(**self.ids, **fields))
        return self._step()

    def _step(self):
        self.fleet.step()
        return self
