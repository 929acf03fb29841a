"""Finds the lines in the user's shell files that lead to ccswitch. It only reads them."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ccswitch_io.operate import shim
from ccswitch_io.store.home import Home
from ccswitch_io.ui.output import short_path

_FILE_BYTES = 4 * 1024 * 1024
_SH = (".profile", ".bash_profile", ".bash_login", ".bashrc", ".bash_aliases", ".kshrc")
_CSH = (".cshrc", ".tcshrc", ".login")
_ZSH = (".zshenv", ".zprofile", ".zshrc", ".zlogin")
# The quotes are those that end a path with a space in it.
_CALL = re.compile(r"""\bccswitch(_io)?["'\\]* +(exec|completion)\b""")


class Line(NamedTuple):
    file: Path
    number: int
    text: str
    # It puts a folder of the user's on PATH, which other programs may rely on by now.
    shared: bool


def find(home: Home, shims: Sequence[Path]) -> Iterator[Line]:
    own = shim.own_folder(home)
    ours = _spellings(own)
    theirs = [line for path in shims for line in shim.path_lines(path.parent).values()]
    for file in _files():
        for number, text in enumerate(_lines(file), start=1):
            if text.startswith("#"):
                continue
            if _CALL.search(text) or (ours.search(text) and "path" in text.lower()):
                yield Line(file, number, text, shared=False)
            elif text.partition(" #")[0].rstrip() in theirs:
                yield Line(file, number, text, shared=True)


def _spellings(folder: Path) -> re.Pattern[str]:
    """As it was advised, in full, or from `~` or `$HOME`."""
    short = short_path(str(folder))
    from_home = [rf"(~|\$HOME|\$\{{HOME\}})\"?{re.escape(short[1:])}"] if short[0] == "~" else []
    literal = map(re.escape, [*shim.path_lines(folder).values(), str(folder)])
    return re.compile(rf"({'|'.join([*literal, *from_home])})(?![\w./-])")


def _files() -> list[Path]:
    """Those of every shell, since the user may have changed shells. A linked one counts once."""
    home, env = Path.home(), os.environ
    fish = Path(env.get("XDG_CONFIG_HOME") or home / ".config", "fish")
    paths = [
        *(home / name for name in (*_SH, *_CSH, *_ZSH)),
        *(Path(env.get("ZDOTDIR") or home, name) for name in _ZSH),
        *(fish / "config.fish", fish / "functions" / "claude.fish"),
        *sorted(fish.glob("conf.d/*.fish")),
        *map(Path, filter(None, map(env.get, ("ENV", "BASH_ENV")))),
    ]
    found: dict[str, Path] = {}
    for path in filter(os.path.isfile, paths):
        found.setdefault(os.path.realpath(path), path)
    return list(found.values())


def _lines(file: Path) -> list[str]:
    """Numbered as an editor would: only a newline ends one."""
    try:
        with file.open("rb") as opened:
            return [os.fsdecode(line).strip() for line in opened.read(_FILE_BYTES).split(b"\n")]
    except OSError:
        return []
