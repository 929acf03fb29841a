"""The tokens that the operator gave: 0600 files in a 0700 folder, or a command's output."""

import re
from collections.abc import Mapping
from pathlib import Path

from ccswitch_io.base import files
from ccswitch_io.errors import Problem, describe
from ccswitch_io.store.home import Home

PREFIX = "sk-ant-oat01-"
LENGTH = 108
LIMIT_BYTES = 4096
COMMAND_S = 5
_NAME = re.compile(r"\w[\w.@+-]{0,63}")
# The characters of RFC 6750, but a dot at the end belongs to a sentence.
_BEARER = re.compile(r"[\w.~+/-]*[\w~+/-]=*")
_ASSIGNMENT = re.compile(r"(export\s+)?CLAUDE_CODE_OAUTH_TOKEN\s*=\s*")


def check_name(name: str) -> str:
    if name.startswith("sk-ant-"):
        raise Problem("that looks like a token, not a name; a token goes on standard input")
    return check_form(name, "an account")


def check_form(name: str, what: str) -> str:
    if not _NAME.fullmatch(name):
        rule = "up to 64 letters, digits and . _ @ + -, and starts with a letter or digit"
        raise Problem(f"{name[:80]!r} cannot name {what}: a name is {rule}")
    return name


def clean(given: bytes) -> str:
    """The token in what was pasted. No message quotes any of it."""
    if len(given) > LIMIT_BYTES:
        raise Problem(f"the token is over {LIMIT_BYTES} bytes long, so it is not a token")
    text = _ASSIGNMENT.sub("", given.decode("utf-8-sig", "replace").strip(), count=1)
    lines = [line.strip() for line in text.strip("\"'`“”‘’").strip().splitlines()]
    # A terminal wraps the long line that `claude setup-token` prints.
    token = "".join(lines)
    if not token:
        raise Problem("the token is empty; `claude setup-token` prints one")
    wrapped = all(lines) and token.startswith(PREFIX)
    if token.count("sk-ant-") > 1 or (len(lines) > 1 and not wrapped):
        raise Problem("expected one token, but there is more than one, or other text with it")
    if not re.fullmatch(r"[!-~]+", token):
        raise Problem("the token has a space, or a character that is not plain ASCII, in it")
    if "sk-ant-" in token and not _BEARER.fullmatch(token):
        raise Problem("the token has punctuation in or around it; paste only the token, in full")
    if token.startswith("sk-ant-api"):
        raise Problem("that is an API key; a subscription's token comes from `claude setup-token`")
    # Only the length tells the end of a wrapped token from a word below a whole one.
    if len(lines) > 1 and len(token) != LENGTH:
        raise Problem("its lines are no whole token; paste it on one line, with no other text")
    return token


def stored(home: Home) -> list[str]:
    if not home.tokens.is_dir():
        return []
    return sorted(path.name for path in home.tokens.iterdir() if _NAME.fullmatch(path.name))


def store(home: Home, name: str, token: str) -> None:
    home.make()
    home.tokens.mkdir(mode=0o700, exist_ok=True)
    home.tokens.chmod(0o700)
    files.replace(home.tokens / name, token.encode() + b"\n", durable=True)


def read(home: Home, name: str, command: str | None, env: Mapping[str, str] | None = None) -> str:
    try:
        return clean(_output(command, env) if command else from_file(home.tokens / name))
    except (OSError, Problem) as error:
        source = "token_command" if command else "token file"
        raise Problem(f"its {source} gave no token: {describe(error)}") from None


def from_file(path: Path) -> bytes:
    """Read a token's file, to one byte past the limit, so that `clean` sees one that is over."""
    with path.open("rb") as file:
        return file.read(LIMIT_BYTES + 1)


def _output(command: str, env: Mapping[str, str] | None) -> bytes:
    from ccswitch_io.base import commands

    return commands.output(
        ["/bin/sh", "-c", command], timeout_s=COMMAND_S, env=env, limit_bytes=LIMIT_BYTES
    ).encode()
