"""Single settings by their dotted names, in the file's own units."""

from typing import Any

import tomli_w

from ccswitch_core.units import FULL, SECOND
from ccswitch_io.config import config_edit, config_file
from ccswitch_io.config.config_file import Config
from ccswitch_io.errors import Problem, without_tokens
from ccswitch_io.store.home import Home

_SCALES = {"bp": FULL, "ms": SECOND, "pct": 100}


def _written(field: str, value: Any) -> Any:
    """The inverse of a key's reader."""
    if scale := _SCALES.get(field.rpartition("_")[2]):
        return value // scale if value % scale == 0 else value / scale
    return list(value) if isinstance(value, tuple) else value


def table(home: Home) -> dict[str, Any]:
    settings = config_file.load(home)
    sources = ((settings.policy, config_file.POLICY_KEYS), (settings, config_file.SHELL_KEYS))
    general = {
        name: _written(key.field, getattr(source, key.field))
        for source, keys in sources
        for name, key in keys.items()
    }
    accounts = {name: _own(settings, name) for name in settings.policy.accounts}
    pools = {
        name: {key: _written(key, getattr(pool, key)) for key in config_file.POOL_KEYS}
        for name, pool in settings.policy.pools.items()
    }
    return general | {"accounts": accounts} | ({"pools": pools} if pools else {})


def _own(settings: Config, account: str) -> dict[str, Any]:
    own = settings.policy.of(account)
    given = {**own.lines, "token_command": settings.token_commands.get(account)}
    return {
        name: _written(
            key.field, given[key.field] if key.field in given else getattr(own, key.field)
        )
        for name, key in config_file.ACCOUNT_KEYS.items()
        if key.field in given or hasattr(own, key.field)
    }


def as_toml(fields: dict[str, Any]) -> str:
    """TOML has no null, so what is not set is left out."""
    return tomli_w.dumps(_present(fields))


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        k: _present(v) if isinstance(v, dict) else v for k, v in fields.items() if v is not None
    }


def _keys(path: list[str]) -> dict[str, config_file.Key]:
    general = config_file.POLICY_KEYS | config_file.SHELL_KEYS
    keys = config_file.GROUPS[path[0]] if len(path) > 1 else general
    config_file.check_key(path[-1], keys, "".join(f"{part}." for part in path[:-1]))
    return keys


def get(home: Home, dotted: str) -> Any:
    """An account that has no line of its own has the general one."""
    path = config_file.key_path(dotted)
    _keys(path)
    fields = table(home)
    if len(path) == 1:
        return fields[dotted]
    if path[0] == "pools":
        return fields.get("pools", {}).get(path[1], {}).get(path[2])
    config_file.load(home).check_account(path[1])
    return fields["accounts"][path[1]].get(path[2], fields.get(path[2]))


def put(home: Home, dotted: str, text: str | None) -> None:
    """Works on a broken file too, if this is what mends it."""
    path = config_file.key_path(dotted)
    keys = _keys(path)
    # A command for its token is what makes an account that has no stored one.
    if path[0] == "accounts" and path[2] != "token_command":
        config_file.in_force(home)[0].check_account(path[1])
    if text is not None and without_tokens(text) != text:
        raise Problem("a token never goes in the config, but to: ccswitch account add NAME")
    value = None if text is None else _written(*config_file.read_key(path[-1], text, keys))
    if path[0] == "pools" and path[2] == "accounts":
        for name in value or ():
            config_file.in_force(home)[0].check_account(name)
    config_edit.put(home, path, value)
