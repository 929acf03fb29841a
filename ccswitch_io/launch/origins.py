"""What decides a new session's pool: its folder, what started it, and what it resumes."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

import psutil
from attrs import evolve as replace

from ccswitch_core.assess import pools
from ccswitch_core.assess.pools import Binding
from ccswitch_core.facts import Launch
from ccswitch_core.policy import Policy
from ccswitch_io.base import objects
from ccswitch_io.client import arguments, environment, transcript
from ccswitch_io.client.arguments import Arguments
from ccswitch_io.client.rows import Fields
from ccswitch_io.client.settings_files import names_of
from ccswitch_io.errors import Problem
from ccswitch_io.hook import fence
from ccswitch_io.ipc import mailbox
from ccswitch_io.loop import bindings
from ccswitch_io.store.home import Home
from ccswitch_io.store.launches import Record


def noted(policy: Policy, record: Record, pool: str | None, above: Binding) -> Record:
    """The record, with the pool of the conversations that begin in this session."""
    own = pools.started(policy, pool, names_of(str(bindings.typed_folder(record))), above)
    return replace(record, pool=own.pool, origins=list(own.origins))


def told(env: Mapping[str, str]) -> Binding:
    """The binding of the session that has set these variables. Its hint is newer, so it wins."""
    pools_now = mailbox.HINT.read(env.get(environment.LAUNCH, "")).get("fence")
    if pools_now and (now := pools_now["binding"]):
        return Binding(now[0], tuple(now[1]))
    return Binding(env.get(environment.POOL) or None, tuple(_origins(env).get("folders", ())))


def _origins(env: Mapping[str, str]) -> Fields:
    return objects.loads(os.fsencode(env.get(environment.ORIGINS, "")))


def of_starter() -> Binding:
    """The binding of the session that has started this process, if one has.

    Its variables are no proof, since a tmux server or an editor hands them on to other terminals.
    """
    with contextlib.suppress(psutil.Error):
        own, starter = psutil.Process(), _origins(os.environ).get("pid")
        if environment.ORIGINS in os.environ and (
            own.terminal() is None or starter in [each.pid for each in (own, *own.parents())]
        ):
            return told(os.environ)
    return Binding()


def bound(
    home: Home, policy: Policy, record: Record, launch: Launch, asked: str | None
) -> tuple[Record, Launch, mailbox.Place]:
    """Adds the resumed conversation's pool to the record and launch, and gives the checked place.

    The hooks check the conversation that the client really opens, so a wrong guess leaks nothing.
    """
    given = arguments.parse(record.command[1:] if arguments.is_client(record.command[0]) else [])
    path = _resumed(record, given)
    folders = [record.folder, *given.added_folders(record.folder)]
    visits = bindings.visits(record, folders)
    past = bindings.noted(home, path) or bindings.by_first_folder(
        None if asked else path, launch.at_ms
    )
    binding = pools.bound(policy, Binding.of(launch), past, visits)
    if asked and asked != (pool := pools.pool_by(policy, binding)):
        raise Problem(f"that conversation belongs to pool {pool}, and not to pool {asked}")
    launch = replace(launch, pool=binding.pool, origins=binding.origins, visits=visits)
    if not given.has("--fork-session"):
        record = replace(record, resumed=path.stem) if asked and path else record
        return record, launch, fence.place(path.stem if path else None, folders)
    if path and (record.headless or not given.has("-c", "--continue")):
        record = replace(record, pool=binding.pool, origins=list(binding.origins))
        return record, launch, fence.place(None, folders)
    return record, launch, fence.place(None, folders, blind=True)


def _resumed(record: Record, given: Arguments) -> Path | None:
    config_dir = environment.config_dir(record.env, record.folder)
    if given.resumed:
        return transcript.find(config_dir, record.folder, given.resumed)
    if (named := given.last("-r", "--resume") or "").endswith(".jsonl"):
        return Path(record.folder, named)
    return transcript.newest(config_dir, record.folder) if given.has("-c", "--continue") else None
