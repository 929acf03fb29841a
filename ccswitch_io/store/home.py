"""Where everything is kept."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple


class Home(NamedTuple):
    state: Path
    config_dir: Path

    @classmethod
    def locate(cls, env: Mapping[str, str] = os.environ) -> "Home":
        if chosen := env.get("CCSWITCH_HOME"):
            folder = Path(chosen).expanduser().absolute()
            return cls(folder, folder)
        state = _xdg(env, "XDG_STATE_HOME", ".local/state")
        return cls(state / "ccswitch", xdg_config(env) / "ccswitch")

    def make(self) -> None:
        self.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in (self.spool, self.launches, self.settings):
            folder.mkdir(mode=0o700, exist_ok=True)

    @property
    def config(self) -> Path:
        return self.config_dir / "config.toml"

    @property
    def last_good_config(self) -> Path:
        return self.state / "last-good.toml"

    @property
    def endpoint(self) -> Path:
        return self.state / "endpoint"

    @property
    def keyless_endpoint(self) -> Path:
        return self.state / "keyless-endpoint"

    @property
    def tokens(self) -> Path:
        return self.state / "tokens"

    @property
    def log(self) -> Path:
        return self.state / "rotation.log"

    @property
    def lock(self) -> Path:
        return self.state / "lock"

    @property
    def snapshot(self) -> Path:
        return self.state / "snapshot"

    @property
    def spool(self) -> Path:
        return self.state / "spool"

    @property
    def launches(self) -> Path:
        return self.state / "launches"

    @property
    def settings(self) -> Path:
        return self.state / "settings"

    @property
    def screens(self) -> Path:
        return self.state / "screens"

    @property
    def shim_note(self) -> Path:
        return self.state / "shim.json"

    @property
    def diagnostics(self) -> Path:
        return self.state / "diagnostics.log"


def xdg_config(env: Mapping[str, str]) -> Path:
    return _xdg(env, "XDG_CONFIG_HOME", ".config")


def _xdg(env: Mapping[str, str], variable: str, default: str) -> Path:
    # The XDG specification says that a relative path is to be ignored.
    base = Path(env.get(variable, ""))
    return base if base.is_absolute() else Path.home() / default
