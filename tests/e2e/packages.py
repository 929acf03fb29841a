"""Builds ccswitch and installs it with pip, with no network."""

import shutil
import sys
from pathlib import Path

import ccswitch_core
import ccswitch_io

CHECKOUT = Path(__file__).parents[2]
GIT = ("git", "-c", f"safe.directory={CHECKOUT}", "-C", str(CHECKOUT))
WHEELS = Path(sys.prefix) / "wheels"
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir")
OFFLINE = ("--no-index", "--find-links", str(WHEELS))
TIMEOUT_S = 600


def work_tree(rig):
    """The work tree's files as they are now. A build leaves litter, so it gets a copy."""
    names = rig.run(*GIT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").stdout
    copy = rig.home / "source"
    for name in names.split("\0"):
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name)
    return copy


def wheel(rig, source):
    assert WHEELS.is_dir(), "the dependencies' wheels are missing: run bin/dev setup"
    folder = source.with_name(f"{source.name}-wheel")
    build = (
        "wheel",
        *OFFLINE,
        "--no-deps",
        "--no-build-isolation",
        "--wheel-dir",
        str(folder),
        str(source),
    )
    rig.run(*PIP, *build, timeout=TIMEOUT_S)
    [built] = folder.glob("ccswitch-*.whl")
    return str(built)


def new_venv(rig):
    # The space finds any command line that is not quoted.
    venv = rig.home / "fresh venv"
    rig.run(sys.executable, "-m", "venv", "--without-pip", str(venv))
    return venv


def pip(rig, venv, *arguments):
    python = str(venv / "bin" / "python")
    # Most of an install's time goes on compiling modules that no test imports.
    lazy = ["--no-compile"] * ("install" in arguments)
    rig.run(*PIP, "--python", python, *arguments, *lazy, timeout=TIMEOUT_S)


def install_in(site):
    """A copy that can be changed or removed, and the variable that leads to it."""
    for package in (ccswitch_core, ccswitch_io):
        source = Path(package.__file__).parent
        # A running session's hook may make a `__pycache__` there meanwhile.
        shutil.copytree(source, site / source.name, copy_function=shutil.copy, dirs_exist_ok=True)
    return {"PYTHONPATH": str(site)}
