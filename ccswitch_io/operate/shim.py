"""`ccswitch shim`: a `claude` on PATH that goes through the gate, for what an alias misses."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from ccswitch_io.base import files, objects
from ccswitch_io.client import environment, program
from ccswitch_io.config import config_file
from ccswitch_io.errors import Exit, Problem
from ccswitch_io.operate.dialogue import tell, to_copy
from ccswitch_io.store import installation
from ccswitch_io.store.home import Home
from ccswitch_io.ui.output import short_path

_TEMPLATE = Path(__file__).parent.with_name("shim.sh")
_OURS = "\n# ccswitch shim"
_HOME_VARIABLES = ("CCSWITCH_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME")


def installed(home: Home) -> list[Path]:
    noted = files.read_object(home.shim_note).get("path")
    places = [*filter(None, [noted]), *program.on_path(os.environ)]
    return list(dict.fromkeys(Path(path) for path in places if _is_ours(path)))


def own_folder(home: Home) -> Path:
    """The folder for the shim if none of the user's will do."""
    return home.state / "bin"


def _is_ours(path: str | Path) -> bool:
    return _OURS in (program.script(str(path)) or "")


def install(home: Home, folder: Path | None = None) -> Path:
    if not (client := program.find("claude", os.environ)):
        raise Problem("there is no `claude` on PATH; install Claude Code first", Exit.NOT_FOUND)
    earlier = installed(home)
    places = (*earlier, *_ahead_of(client), own_folder(home) / "claude")
    path = folder.expanduser().absolute() / "claude" if folder else places[0]
    if os.path.lexists(path) and not _is_ours(path):
        raise Problem(f"{path} is another program, and was left alone; choose another --dir")
    home.make()
    path.parent.mkdir(parents=True, exist_ok=True)
    files.update(path, os.fsencode(_text(home, client)), mode=0o755)
    profile = str(environment.config_dir(os.environ, os.getcwd()))
    files.update(home.shim_note, objects.dumps({"path": str(path), "profile": profile}))
    for other in earlier:
        if not other.samefile(path):
            other.unlink()
    return path


def _ahead_of(client: str) -> Iterator[Path]:
    """The places for a shim in `~/.local/bin` and `~/bin` that come before the client on PATH."""
    usual = (Path.home() / ".local" / "bin", Path.home() / "bin")
    for folder in map(Path, os.get_exec_path()):
        if os.path.lexists(folder / "claude") or folder == Path(client).parent:
            return
        if folder in usual:
            yield folder / "claude"


def _text(home: Home, client: str) -> str:
    # cron and tmux may lack the variable that says where this home is.
    homes = {name: os.environ[name] for name in _HOME_VARIABLES if os.environ.get(name)}
    if "CCSWITCH_HOME" in homes:
        homes = {"CCSWITCH_HOME": str(home.state)}
    values = {
        "HOME": "".join(
            f'[ -n "${{{name}-}}" ] || export {name}={shlex.quote(value)}\n'
            for name, value in homes.items()
        ),
        "CLIENT_FOLDER": shlex.quote(os.path.dirname(client)),
        "IS_THERE": installation.is_there(),
        "INTERPRETER": shlex.quote(sys.executable),
        "PYTHON": shlex.join(installation.python(only_needed=True)),
        "STATE": shlex.quote(str(home.state)),
        "POOLS": shlex.quote(config_file.POOLS),
        "CONFIGS": shlex.join(map(str, (home.config, home.last_good_config))),
        "SHIM": shlex.quote(program.SHIM),
    }
    return re.sub(r"@([A-Z_]+)@", lambda found: values[found[1]], _TEMPLATE.read_text())


def is_first(path: Path) -> bool:
    first = next(program.on_path(os.environ), None)
    return first is not None and path.samefile(first)


def is_current(path: Path) -> bool:
    """True if the shim runs this installation, and has today's rule for pools."""
    text = program.script(str(path)) or ""
    return installation.is_there() in text and shlex.quote(config_file.POOLS) in text


def path_line(path: Path) -> tuple[str, str]:
    """The line that puts the shim first on PATH, and the files for it, which tmux reads too."""
    shell, folder = Path(os.environ.get("SHELL", "")).name, shlex.quote(str(path.parent))
    if shell == "fish":
        return f"fish_add_path --move --path {folder}", "~/.config/fish/config.fish"
    if shell in ("csh", "tcsh"):
        return f'setenv PATH {folder}:"$PATH"', f"~/.{shell}rc"
    read_by_bash = (
        name for name in (".bash_profile", ".bash_login") if (Path.home() / name).exists()
    )
    profile = ".zprofile" if shell == "zsh" else next(read_by_bash, ".profile")
    rc = f" and ~/.{shell}rc" if shell in ("bash", "zsh") else ""
    return f'export PATH={folder}:"$PATH"', f"~/{profile}{rc}"


def explain(path: Path) -> None:
    shown = short_path(str(path))
    if is_first(path):
        tell(f"`claude` is now {shown}, which goes through ccswitch.")
    else:
        line, where = path_line(path)
        tell(f"The shim is {shown}. To put it first on PATH, add this at the end of {where}:")
        to_copy(line)
    tell(
        "cron, and a tmux server that is already running, each have a PATH of their own. "
        f"Put {short_path(str(path.parent))} first there too."
    )
    tell("To start the client on your own login: CCSWITCH_OFF=1 claude")


def uninstall(home: Home) -> list[Path]:
    for path in (found := installed(home)):
        path.unlink(missing_ok=True)
    home.shim_note.unlink(missing_ok=True)
    return found
