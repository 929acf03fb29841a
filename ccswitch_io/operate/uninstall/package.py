"""How the package itself is removed, which depends on what installed it."""

import importlib.metadata
import importlib.util
import shlex
import sys
from pathlib import Path


def removal() -> str | None:
    """The command. None if no installer has put it here."""
    prefix = Path(sys.prefix)
    try:
        installer = importlib.metadata.distribution("ccswitch").read_text("INSTALLER") or ""
    except importlib.metadata.PackageNotFoundError:
        return None
    # The environment may be that of another tool, into which ccswitch was injected.
    if prefix.name.startswith("ccswitch"):
        if (prefix / "pipx_metadata.json").exists():
            return shlex.join(["pipx", "uninstall", prefix.name])
        if (prefix / "uv-receipt.toml").exists():
            return "uv tool uninstall ccswitch"
    if installer.strip() == "uv":
        return shlex.join(["uv", "pip", "uninstall", "--python", sys.executable, "ccswitch"])
    if importlib.util.find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "uninstall", "ccswitch"])
    return shlex.join(["pip", "--python", sys.executable, "uninstall", "ccswitch"])


def folder() -> Path:
    return Path(__file__).parents[3]
