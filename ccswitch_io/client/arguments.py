"""The client's command line: what it asks for, and what of it a resume must keep."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import NamedTuple

# These run sessions, and on the user's own login.
OWN_LOGIN_COMMANDS = frozenset(
    "agents bridge rc remote remote-control respawn self-hosted-runner sync ultrareview".split()
)
SUBCOMMANDS = OWN_LOGIN_COMMANDS | frozenset(
    """accept-program attach auth auto-mode daemon doctor gateway import install kill logs mcp
    plugin plugins project purge rm setup-token stop update upgrade""".split()
)
SWITCHES = frozenset(
    """--allow-account-switch --allow-dangerously-skip-permissions --await-initialize
    --ax-screen-reader --bg --session-mirror --managed-settings-in-initialize
    --background --bare --brief --chrome -c --continue --dangerously-skip-permissions --desktop
    --disable-slash-commands --exclude-dynamic-system-prompt-sections --fork-session
    --forward-subagent-text -h --help --ide --include-hook-events --include-partial-messages
    --init --init-only --maintenance --mcp-debug --no-chrome --no-session-persistence -p --print
    --replay-user-messages --restricted --safe-mode --strict-mcp-config --tmux --verbose -v
    --version""".split()
)
ONE_VALUE = frozenset(
    """--agent --agents --append-system-prompt --append-system-prompt-file --autocompact
    --debug-file --effort --environment --fallback-model --input-format --json-schema
    --max-budget-usd --max-thinking-tokens --max-turns --model -n --name --output-format
    --permission-mode --permission-prompt-tool --permission-prompts --plugin-dir --plugin-url
    --remote-control-session-name-prefix --session-id --setting-sources --settings
    --system-prompt --system-prompt-file --system-prompt-snapshot --teammate-mode
    --initialize-fields --managed-settings --resume-drops-turn --resume-session-at --task-budget
    --thinking --thinking-display""".split()
)
OPTIONAL_VALUE = frozenset(
    """--cloud -d --debug --from-pr --prompt-suggestions --remote --remote-control -r --resume
    --teleport -w --worktree""".split()
)
VARIADIC = frozenset(
    """--add-dir --allowedTools --allowed-tools --betas --channels
    --dangerously-load-development-channels --disallowedTools --disallowed-tools --file
    --mcp-config --tools""".split()
)
# These choose or set up the conversation, which a resume already has. The name survives in it.
FIRST_LAUNCH_ONLY = frozenset(
    """-c --continue -r --resume --session-id --fork-session --from-pr --teleport -w --worktree
    -n --name --file --init --maintenance --resume-session-at --resume-drops-turn""".split()
)
BYPASS = "--dangerously-skip-permissions"
LIMITS = ("--max-budget-usd", "--max-turns", "--task-budget")
# Without the files that these name, the client would not start.
FILE_FLAGS = (
    "--mcp-config",
    "--add-dir",
    "--plugin-dir",
    "--system-prompt-file",
    "--append-system-prompt-file",
)
_OWN_LOGIN_FLAGS = ("--cloud", "--desktop", "--environment", "--remote")
_KNOWN = SWITCHES | ONE_VALUE | OPTIONAL_VALUE | VARIADIC


class Flag(NamedTuple):
    name: str
    values: tuple[str, ...]
    # As they were typed.
    words: tuple[str, ...]

    @classmethod
    def of(cls, name: str, *values: str) -> "Flag":
        return cls(name, values, (name, *values))


class Arguments(NamedTuple):
    flags: tuple[Flag, ...]
    # The prompt or the subcommand, and all that follows `--`.
    plain: tuple[str, ...]
    subcommand: bool = False

    def has(self, *names: str) -> bool:
        return any(flag.name in names for flag in self.flags)

    def values(self, *names: str) -> list[str]:
        return [value for flag in self.flags if flag.name in names for value in flag.values]

    def last(self, *names: str) -> str | None:
        return next(reversed(self.values(*names)), None)

    @property
    def resumed(self) -> str | None:
        """The id that `--resume` names. Any other word there is a search, and is private."""
        value = self.last("-r", "--resume") or ""
        return value if re.fullmatch(r"[0-9a-f-]{36}", value) else None

    @property
    def mode(self) -> str | None:
        """The permission mode that it asks for. `BYPASS` outranks any other, wherever it stands."""
        return "bypassPermissions" if self.has(BYPASS) else self.last("--permission-mode")

    @property
    def needed_files(self) -> list[str]:
        return [name for name in self.values(*FILE_FLAGS) if name.lstrip()[:1] != "{"]

    def added_folders(self, folder: str) -> list[str]:
        named = map(os.path.expanduser, self.values("--add-dir"))
        return [os.path.normpath(os.path.join(folder, name)) for name in named]

    def without(self, names: Iterable[str]) -> "Arguments":
        unwanted = set(names)
        return self._replace(flags=tuple(f for f in self.flags if f.name not in unwanted))

    def plus(self, name: str, *values: str) -> "Arguments":
        return self._replace(flags=(*self.flags, Flag.of(name, *values)))

    def with_prompt(self, prompt: str | None) -> "Arguments":
        return self._replace(plain=(prompt,) if prompt else ())

    @property
    def words(self) -> list[str]:
        """The command line. Its `--` keeps a variadic flag from swallowing the prompt."""
        flags = [word for flag in self.flags for word in flag.words]
        return [*flags, "--", *self.plain] if self.plain else flags

    def after(self, *lead: str) -> list[str]:
        """The command line, behind the `lead` words, which must end in a flag's one value.

        The prompt comes straight after that, since `--` would turn any flags that a wrapper adds
        at the end into more of the prompt.
        """
        if any(_is_flag(word) or word in SUBCOMMANDS for word in self.plain):
            return [*lead, *self.words]
        return [*lead, *self.plain, *self._replace(plain=()).words]

    @property
    def ambiguous(self) -> Flag | None:
        """A flag that is not known, whose value may really be the prompt."""
        if self.plain:
            return None
        unknown = (f for f in reversed(self.flags) if f.name not in _KNOWN and len(f.words) > 1)
        return next(unknown, None)

    @property
    def is_streamed(self) -> bool:
        return self.last("--input-format") == "stream-json" and not self.has("--sdk-url")

    @property
    def starts_no_session(self) -> bool:
        if self.subcommand:
            return not self.needs_own_login or not {"-h", "--help"}.isdisjoint(self.plain)
        return self.has("-h", "--help", "-v", "--version")

    @property
    def needs_own_login(self) -> str | None:
        """Why this command cannot run on a token or with ccswitch's settings, if it cannot."""
        if self.subcommand and self.plain[0] in OWN_LOGIN_COMMANDS and "--json" not in self.plain:
            return f"`claude {self.plain[0]}` runs its sessions on your own login"
        if self.has("--tmux"):
            return "--tmux would leave the token in a tmux server, for every later pane"
        flag = next((flag.name for flag in self.flags if flag.name in _OWN_LOGIN_FLAGS), None)
        return flag and f"{flag} works only with your own login"


def is_read_once(name: str) -> bool:
    """True for a file that cannot be read again, such as the pipe of `<(...)`."""
    return name.startswith(("/dev/", "/proc/"))


def is_client(program: str) -> bool:
    return PurePath(program).name == "claude"


def parse(words: Sequence[str]) -> Arguments:
    flags: list[Flag] = []
    plain: list[str] = []
    rest = list(words)
    while rest:
        word = rest.pop(0)
        if word == "--":
            plain += rest
            break
        if not _is_flag(word):
            # In print mode the client takes a subcommand's name for the prompt.
            printing = any(flag.name in ("-p", "--print") for flag in flags)
            if not plain and not printing and word in SUBCOMMANDS:
                return Arguments(tuple(flags), (word, *rest), subcommand=True)
            plain.append(word)
        elif word.startswith("--") and "=" in word:
            name, _, value = word.partition("=")
            flags.append(Flag(name, (value,), (word,)))
        elif not word.startswith("--") and len(word) > 2 and word[:2] in _KNOWN:
            # `-cp` is two switches, and `-nwork` a flag with its value.
            if word[:2] in SWITCHES:
                rest[:0] = [word[:2], f"-{word[2:]}"]
            else:
                flags.append(Flag(word[:2], (word[2:],), (word,)))
        else:
            flags.append(Flag.of(word, *_take_values(word, rest)))
    return Arguments(tuple(flags), tuple(plain))


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word != "-"


def _take_values(name: str, rest: list[str]) -> list[str]:
    values = []
    if rest and (name in ONE_VALUE or name in VARIADIC):
        values.append(rest.pop(0))
    elif rest and name not in SWITCHES and not _is_flag(rest[0]):
        a_subcommand = name not in OPTIONAL_VALUE and rest[0] in SUBCOMMANDS
        values += [] if a_subcommand else [rest.pop(0)]
    while name in VARIADIC and rest and not _is_flag(rest[0]):
        values.append(rest.pop(0))
    return values


def with_settings(words: Sequence[str], path: str) -> list[str]:
    """The user's words, with our `--settings` in place of any of theirs."""
    given = parse(words)
    if not given.has("--settings"):
        return ["--settings", path, *words]
    return given.without(["--settings"]).after("--settings", path)
