"""Where everything is kept."""

import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ccswitch_io.base import files

# The shim names the state folder that it was installed for, whatever a project's variables say.
OF_THE_SHIM = "CCSWITCH_SHIM"


class Home(NamedTuple):
    state: Path
    config_dir: Path

    @classmethod
    def locate(cls, env: Mapping[str, str] = os.environ) -> "Home":
        if chosen := env.get("CCSWITCH_HOME"):
            folder = Path(chosen).expanduser().absolute()
            return cls(folder, folder)
        usual = _xdg(env, "XDG_STATE_HOME", ".local/state") / "ccswitch"
        here = cls(Path(env.get(OF_THE_SHIM) or usual), xdg_config(env) / "ccswitch")
        return here._noted() or here

    def _noted(self) -> "Home | None":
        """This home with the config folder that its state has noted, if that still has a config."""
        noted = self._replace(config_dir=Path(files.read_object(self.note).get("config_dir", "/")))
        return noted if os.path.lexists(noted.config) and noted.config_dir != Path("/") else None

    @property
    def user(self) -> Path:
        """What `~` means in the config, even under a project that sets another HOME."""
        noted = files.read_object(self.note).get("user")
        return Path(noted) if noted and os.path.isdir(noted) else Path.home()

    def _remember(self) -> None:
        if not self.note.exists() or (self.config.exists() and not self._noted()):
            noted = {"config_dir": str(self.config_dir), "user": str(self.user)}
            files.replace(self.note, json.dumps(noted).encode())

    def make(self) -> None:
        self.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in (self.spool, self.launches, self.settings):
            folder.mkdir(mode=0o700, exist_ok=True)
        with contextlib.suppress(OSError):
            self._remember()

    @property
    def config(self) -> Path:
        return self.config_dir / "config.toml"

    @property
    def note(self) -> Path:
        return self.state / "home.json"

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
