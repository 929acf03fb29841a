"""Installed with pip, away from the checkout, ccswitch has all that it needs to move a session."""

import shutil
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
WHEELS = Path(sys.prefix) / "wheels"
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir")
OFFLINE = ("--no-index", "--find-links", str(WHEELS))
TIMEOUT_S = 600


@pytest.fixture
def source(rig):
    """The work tree's files as they are now. A build leaves litter, so it gets a copy."""
    assert WHEELS.is_dir(), "the dependencies' wheels are missing: run bin/dev setup"
    git = ("git", "-c", f"safe.directory={CHECKOUT}", "-C", str(CHECKOUT))
    names = rig.run(*git, "ls-files", "-z", "--cached", "--others", "--exclude-standard").stdout
    copy = rig.home / "source"
    for name in names.split("\0"):
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name)
    return copy


def wheel(rig, source):
    build = ("wheel", *OFFLINE, "--no-deps", "--wheel-dir", str(rig.work), str(source))
    rig.run(*PIP, *build, timeout=TIMEOUT_S)
    [built] = rig.work.glob("ccswitch-*.whl")
    return str(built)


def git_url(rig, source):
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    for command in (("init",), ("add", "--all"), (*author, "commit", "--message", "Everything")):
        rig.run("git", *command, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_switch_drill_passes_when_installed_from(rig, source, package):
    # The space finds any command line that is not quoted.
    venv = rig.home / "fresh venv"
    python = str(venv / "bin" / "python")
    rig.run(sys.executable, "-m", "venv", "--without-pip", str(venv))
    rig.run(*PIP, "--python", python, "install", *OFFLINE, package(rig, source), timeout=TIMEOUT_S)
    shutil.rmtree(source)

    imported = rig.run(python, "-c", "import ccswitch_io; print(ccswitch_io.__file__)").stdout
    assert imported.startswith(str(venv))
    rig.run(str(venv / "bin" / "ccswitch-tick"), "--version")
    drill = rig.run(str(venv / "bin" / "ccswitch"), "fleet-e2e", "--switch", timeout=TIMEOUT_S)
    assert drill.stdout.endswith("Passed, against a stand-in API.\n")
