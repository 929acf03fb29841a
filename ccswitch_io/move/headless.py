"""What a headless session's next client needs, besides what any other does."""

import json
import os
from pathlib import Path

from attrs import evolve as replace

from ccswitch_io.base.objects import as_object, as_objects, as_text
from ccswitch_io.client import hooks, limits, settings, sources, transcript
from ccswitch_io.client.arguments import Arguments, parse
from ccswitch_io.client.limits import Turns
from ccswitch_io.client.route import Route
from ccswitch_io.client.transcript import Own
from ccswitch_io.errors import Exit, Problem
from ccswitch_io.ipc import mailbox
from ccswitch_io.keeper import stream
from ccswitch_io.keeper.output import as_line
from ccswitch_io.store.launches import Record


def turns_left(folder: Path, record: Record, own: Own | None) -> Turns | None:
    if counted := mailbox.TURNS_LEFT.read(folder):
        return Turns(**counted)
    named = sources.setter(Route.of_record(record).sources, limits.TURNS_VARIABLE)
    limit = parse(record.command[1:]).last(limits.TURNS)
    return limits.turns(limit or (named and named.env[limits.TURNS_VARIABLE]), own)


def within_limits(
    flags: Arguments, old: Path, before: Record, own: Own | None, *, in_turn: bool
) -> tuple[Arguments, Turns | None]:
    """The flags, and the turns that a stream's hook is to count down in place of the client.

    A stream's later prompts must have the whole limit, and a client has one for all of them.
    """
    flags = limits.with_budget_left(flags, own)
    if not (in_turn and (turns := turns_left(old, before, own))):
        return flags, None
    if turns.left < 1:
        raise Problem(f"it has used all of its {limits.TURNS}", Exit.FAILED)
    if before.streamed and mailbox.CLIENT.exists(old):
        return flags, turns
    return flags.without([limits.TURNS]).plus(limits.TURNS, str(turns.left)), None


def not_kept(folder: Path, record: Record, own: Own | None, *, in_turn: bool) -> str | None:
    """The limit that a resume could not keep, if there is one."""
    noted = mailbox.STREAM.read(folder)
    if noted.get("spent"):
        return "its budget, of which none is left"
    for update in as_objects(noted.get("rules")):
        does = update.get("type"), update.get("behavior")
        if does in (("removeDirectories", None), ("replaceRules", "allow")):
            return "the permissions that its program has taken away"
    turns = turns_left(folder, record, own) if in_turn else None
    return "its limit of turns, of which none is left" if turns and turns.left < 1 else None


def mode(old: Path, before: Record) -> str | None:
    """The permission mode that a stream's client last reported, or else the one it began in."""
    return as_text(mailbox.STREAM.read(old).get("mode")) or before.mode


def with_rules(record: Record, old: Path) -> Record:
    """The record, with the permission rules that a stream's program has added for the session.

    An allow rule that it has removed comes back with the flags, so an ask rule outranks it.
    """
    added: dict[str, list[str]] = {}
    for update in as_objects(mailbox.STREAM.read(old).get("rules")):
        named = [_rule(each) for each in as_objects(update.get("rules"))]
        kind, removes = update.get("behavior"), update.get("type") == "removeRules"
        if kind in ("deny", "ask") and removes:
            added[kind] = [each for each in added.get(kind, []) if each not in named]
        elif kind in ("deny", "ask") or removes:
            added.setdefault("deny" if kind == "deny" else "ask", []).extend(named)
    if not added:
        return record
    own = json.loads(record.settings)
    permissions = own["permissions"] = as_object(own.get("permissions"))
    anchored = settings.given(json.dumps({"permissions": added}), record.folder)["permissions"]
    for kind, rules in anchored.items():
        permissions[kind] = [*permissions.get(kind, []), *rules]
    return replace(record, settings=json.dumps(own))


def _rule(given: dict[str, object]) -> str:
    content = given.get("ruleContent")
    return f"{given.get('toolName')}({content})" if content else str(given.get("toolName"))


def tell_the_relay(
    own: Own | None, prompt: str | None, turns: Turns | None, *, agents: bool
) -> None:
    """Tells the relay what the old client had heard, and which prompt continues a cut turn."""
    heard = transcript.prompts_heard(own) if own else []
    told: dict[str, object] = {"prompt": prompt or hooks.NO_ANSWER, "expected": bool(prompt)}
    told |= {"agents": agents, "turns": turns and turns._asdict()}
    with open(os.dup(1), "wb") as output:
        output.write(as_line({"type": stream.RESUMED, "heard": heard, **told}))
