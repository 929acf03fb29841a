"""Where everything is kept."""

import os
from pathlib import Path
from typing import NamedTuple


class Home(NamedTuple):
    state: Path
    config_dir: Path

    @classmethod
    def locate(cls) -> "Home":
        if chosen := os.environ.get("CCSWITCH_HOME"):
            folder = Path(chosen).expanduser().absolute()
            return cls(folder, folder)
        return cls(_xdg("XDG_STATE_HOME", ".local/state"), _xdg("XDG_CONFIG_HOME", ".config"))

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


def _xdg(variable: str, default: str) -> Path:
    # The XDG specification says that a relative path is to be ignored.
    base = Path(os.environ.get(variable, ""))
    return (base if base.is_absolute() else Path.home() / default) / "ccswitch"
