"""`bin/dev soak`: SIGKILL at every stage of a move, with the real client in a real tmux."""

import argparse
import itertools
import shlex
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import psutil

from ccswitch_io.drill.rig import Rig, gate
from ccswitch_io.drill.sandbox.pane import Pane
from ccswitch_io.drill.sandbox.reaper import runs
from simulations.programs.conversation import Conversation

CALLS = 8
_EACH_CALL = [str(n + 1) for n in range(CALLS)]
PROMPT = "drill say prompted"
TICK_EVERY_S = 4
PATIENCE_S = 240
MOVES = ("polite", "prompt", "hard", "wall")
SDK_MOVES = {"sdk polite": 0.85, "sdk hard": 0.91, "sdk wall": 1.0}
# How many effects each process has in a move, and a few more.
POINTS = {
    ("polite", "tick"): 66,
    ("polite", "step"): 12,
    ("prompt", "step"): 62,
    ("hard", "step"): 60,
    ("wall", "step"): 54,
    ("prompt", "rehearsal"): 16,
    **{(move, victim): 26 for move in MOVES for victim in ("successor", "keeper")},
    # A program whose keeper is killed has lost its client, as it would without ccswitch.
    **{(move, "step"): 50 for move in SDK_MOVES},
    **{(move, "successor"): 22 for move in SDK_MOVES},
}


class Trial(NamedTuple):
    move: str
    victim: str
    point: int


def trials(only: str) -> list[Trial]:
    every = (Trial(*key, point + 1) for key, count in POINTS.items() for point in range(count))
    return sorted(
        (each for each in every if only in f"{each.move} {each.victim}"),
        key=lambda trial: trial.point,
    )


def run(trial: Trial) -> str | None:
    """Where a process was killed, or None if none got that far. Raises if harm was done."""
    with Rig(env={"PYTHONPATH": str(Path(__file__).with_name("saboteur"))}) as rig:
        plan = rig.root / "sabotage"
        rig.env["SABOTAGE"] = str(plan)
        rig.add_accounts("alpha", "beta")
        (_with_a_program if trial.move in SDK_MOVES else _in_a_pane)(rig, plan, trial)
        where = plan.with_suffix(".where")
        return f"{trial.victim}: {where.read_text()}" if where.exists() else None


def _in_a_pane(rig: Rig, plan: Path, trial: Trial) -> None:
    pane = rig.shell()
    pane.run(gate(account="alpha"))
    pane.submit("drill say before")
    conversation = rig.wait(rig.api.finished, "the first turn")[0].conversation
    pane.wait_status("idle")
    if trial.move == "prompt":
        _warm_under_a_draft(rig, pane)
    plan.write_text(f"{trial.victim} {trial.point}")
    _provoke(rig, pane, trial.move)
    if trial.victim == "keeper":
        _resume_by_hand_if_killed(rig, pane, str(conversation), trial.move)
    _tick_until_it_has_moved(rig, trial.move)
    plan.unlink(missing_ok=True)
    _check(rig, rig.panes[-1], str(conversation), trial.move)


def _with_a_program(rig: Rig, plan: Path, trial: Trial) -> None:
    # The real shim would keep the saboteur out, as it does any project's PYTHONPATH.
    rig.program("shim", f'#!/bin/sh\nexec {shlex.join(gate(account="alpha"))} "$@"\n')
    program = Conversation(rig, str(rig.bin / "shim"))
    program.turn("drill say before")
    plan.write_text(f"{trial.victim} {trial.point}")
    rig.api["alpha"].use_5h = SDK_MOVES[trial.move]
    program.begin(f"drill repeat {CALLS} echo {{i}} >>ran; sleep 0.2 -> say moved")
    _tick_until_it_has_moved(rig, trial.move)
    program.finish()
    plan.unlink(missing_ok=True)
    program.turn("drill say after")
    after, results = rig.api.finished()[-1], [each["text"] for each in program.of("result")]
    _raise_any(
        rig,
        {
            "it is not on the new account": after.account != "beta",
            "it has lost its history": "drill say before" not in after.user_texts,
            "a prompt had not one result": results != ["before", "moved", "after"],
            "the program was told of an error": bool(program.of("error")),
            "a tool call did not run once": (rig.work / "ran").read_text().split() != _EACH_CALL,
        },
    )


def _warm_under_a_draft(rig: Rig, pane: Pane) -> None:
    pane.type("drill")
    rig.wait(lambda: pane.draft() == "drill", "the draft")
    rig.api["alpha"].use_5h = 0.85
    rig.tick("--full")


def _provoke(rig: Rig, pane: Pane, move: str) -> None:
    alpha = rig.api["alpha"]
    if move == "polite":
        alpha.use_5h = 0.85
        rig.tick("--full", check=False)
    elif move == "prompt":
        pane.submit(" say prompted")
    elif move == "hard":
        alpha.use_5h = 0.91
        pane.submit(f"drill repeat {CALLS} echo {{i}} >>ran; sleep 0.5")
    else:
        alpha.use_5h = 1.0
        pane.submit("drill say healed")


def _resume_by_hand_if_killed(rig: Rig, pane: Pane, conversation: str, move: str) -> None:
    """To kill the keeper is to kill the client. None may be left, and no work may be lost."""
    rig.wait(lambda: _was_killed(rig) or rig.log("move-confirmed"), "the kill", PATIENCE_S)
    if not _was_killed(rig):
        return
    rig.wait(lambda: not any(map(runs, rig.client.registry())), "the client to end")
    rig.wait(lambda: not psutil.Process(pane.pid).children(), "the shell's job to end")
    prompt = [] if move == "polite" else ["continue"]
    if move == "prompt" and PROMPT not in str(rig.client.rows(conversation)):
        # The client died with the prompt still in a hook, so the person sends it again.
        kept = [rig.client.folder / "history.jsonl", *rig.own_home.screens.glob("*.prompt.txt")]
        assert any(PROMPT in path.read_text() for path in kept), "the prompt is lost"
        prompt = [PROMPT]
    again = rig.shell()
    again.run(gate("--resume", conversation, *prompt, account="beta"))
    again.wait_ready()


def _was_killed(rig: Rig) -> bool:
    return (rig.root / "sabotage.where").exists()


def _tick_until_it_has_moved(rig: Rig, move: str) -> None:
    """The tick is the backstop. It comes more often than in life, to save time."""
    ticked = time.monotonic()

    def moved() -> bool:
        nonlocal ticked
        if time.monotonic() - ticked > TICK_EVERY_S:
            rig.tick("--full", check=False)
            ticked = time.monotonic()
        finished = move == "polite" or len(rig.api.finished()) > 1
        # `status` is costly, so it is asked only after a confirmation or a tick.
        if not (finished and (rig.log("move-confirmed") or time.monotonic() - ticked < 1)):
            return False
        on_beta = [
            each["state"] != "moving" and each["account"] == "beta"
            for each in rig.status()["sessions"]
        ]
        return on_beta == [True]

    rig.wait(moved, "the move", PATIENCE_S)


def _check(rig: Rig, pane: Pane, conversation: str, move: str) -> None:
    pane.wait_status("idle")
    pane.submit("drill say after")
    (after,) = rig.wait(lambda: rig.api.finished(step="say after"), "a turn after the move")
    ran = (rig.work / "ran").read_text().split() if move == "hard" else None
    sessions = [(each["account"], each["conversation"]) for each in rig.status()["sessions"]]
    faults = {
        "it is not on the new account": after.account != "beta",
        "it is in another conversation": after.conversation != conversation,
        "it has lost its history": "drill say before" not in after.user_texts,
        "its prompt was not sent once": after.user_texts.count(PROMPT) != (move == "prompt"),
        "ccswitch has lost track of it": sessions != [("beta", conversation)],
        "a tool call did not run once": ran not in (None, _EACH_CALL),
    }
    _raise_any(rig, faults)


def _raise_any(rig: Rig, faults: dict[str, bool]) -> None:
    faults |= {
        "it does not run exactly once": sum(map(runs, rig.client.registry())) != 1,
        "replay differs": rig.ccswitch("replay", "--verify", check=False).returncode != 0,
    }
    if found := [fault for fault, is_so in faults.items() if is_so]:
        raise AssertionError(f"{'; '.join(found)}\n{rig.report()}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="bin/dev soak", description=__doc__)
    parser.add_argument("--kills", type=int, help="default: as many as there are points")
    parser.add_argument("--only", default="", metavar="WORDS", help="such as sdk, or: wall step")
    parser.add_argument("--jobs", type=int, default=6, help="fleets at a time (default 6)")
    args = parser.parse_args()
    stages: Counter[str] = Counter()
    failed: list[Trial] = []
    upcoming, kills = itertools.cycle(trials(args.only)), args.kills or len(trials(args.only))

    def work() -> None:
        while stages.total() + len(failed) < kills:
            trial = next(upcoming)
            try:
                where = run(trial)
            except Exception as error:  # noqa: BLE001 (the other trials go on)
                failed.append(trial)
                print(f"FAILED {trial}: {error}", flush=True)
            else:
                stages.update([where] if where else [])
                print(f"ok {trial.move}: {where or 'no process got that far'}", flush=True)

    with ThreadPoolExecutor(args.jobs) as pool:
        for worker in [pool.submit(work) for _ in range(args.jobs)]:
            worker.result()
    print("", *(f"{count:4} {stage}" for stage, count in sorted(stages.items())), sep="\n")
    print(
        f"\n{stages.total()} kills survived, at {len(stages)} places; {len(failed)} trials failed"
    )
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
