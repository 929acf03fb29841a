"""Takes over a client that was started without the gate, found through the client's registry."""

import os
from pathlib import Path
from typing import NamedTuple

import psutil
from attrs import evolve as replace

from ccswitch_core.facts import Launch
from ccswitch_core.state import State
from ccswitch_io.client import arguments, endpoint, environment, registry
from ccswitch_io.client.route import Route
from ccswitch_io.config.config_file import Config
from ccswitch_io.errors import Exit, Problem
from ccswitch_io.launch import description
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home


class Stray(NamedTuple):
    pid: int
    pane: str | None
    name: str | None
    folder: str
    conversation: str
    started_ms: int

    def as_json(self) -> dict[str, object]:
        return {key: value for key, value in self._asdict().items() if key != "started_ms"}

    def answers_to(self, word: str) -> bool:
        called = (self.pane, self.name, str(self.pid))
        return word in called or (bool(word) and self.conversation.startswith(word))


def unmanaged(state: State) -> list[Stray]:
    """The interactive clients of this config folder that ccswitch did not launch."""
    ours = {session.launch.pid for session in state.sessions.values()}
    config_dir = environment.config_dir(os.environ, "/")
    strays = (_stray(config_dir, pid, ours) for pid in registry.pids(config_dir))
    return [stray for stray in strays if stray]


def _stray(config_dir: Path, pid: int, ours: set[int]) -> Stray | None:
    try:
        process = psutil.Process(pid)
        started_ms = round(process.create_time() * 1000)
        if process.status() == psutil.STATUS_ZOMBIE or ours & {pid, process.ppid()}:
            return None
    except psutil.Error:
        return None
    entry = registry.read(config_dir, pid, started_ms)
    if entry is None or not entry.interactive:
        return None
    return Stray(pid, entry.pane, entry.name, entry.folder or "", entry.conversation, started_ms)


def enrol(home: Home, config: Config, stray: Stray) -> Launch:
    """Write the record that the gate would have written. The process is not touched."""
    try:
        process = psutil.Process(stray.pid)
        words, env, folder = process.cmdline(), process.environ(), stray.folder or process.cwd()
    except psutil.Error as error:
        raise Problem(f"pid {stray.pid} cannot be read: {error}", Exit.FAILED) from None
    # A script's interpreter comes first. A program that has set its title has lost its flags.
    start = next((n for n, word in enumerate(words[:2]) if arguments.is_client(word)), None)
    if start is None or words[-1] == "":
        lost = "its flags cannot be read, and a restart without them could widen its permissions"
        raise Problem(f"pid {stray.pid} cannot be adopted: {lost}", Exit.FAILED)
    given = arguments.parse(words[start + 1 :])
    own = description.own_settings(home, given, folder)
    route = Route.of(env, folder, given, own)
    record = description.record(home, words[start:], own, route)
    launch = description.launch(stray.pid, record, given)
    if why := route.no_token(endpoint.of(home, config, route.sources)) or launch.fixed:
        raise Problem(f"pid {stray.pid} cannot be adopted: {why}", Exit.FAILED)
    home.make()
    launches.write(launches.folder_of(home, launch.session, launch.number), record)
    return replace(launch, at_ms=stray.started_ms, conversation=stray.conversation)
