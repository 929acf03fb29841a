"""Work that outlasts a turn, as the hooks hear of it. This loads no costly module.

The log gets only the kind of each task. What a brief needs stays in the launch's folder.
"""

from __future__ import annotations

from ccswitch_io.base import clock
from ccswitch_io.base.objects import as_name, as_object, as_objects
from ccswitch_io.ipc import mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object

WAKE_UP = "wake-up"
_ENDED = ("completed", "failed", "killed", "stopped")
_BEGUN_BY = {"Monitor": "monitor", "Workflow": "workflow"}


def at_stop(launch: str, payload: Object) -> Object:
    """Notes the running tasks, and returns them as the event's fields. An unknown kind counts."""
    tasks = [
        t for t in as_objects(payload.get("background_tasks")) if t.get("status") not in _ENDED
    ]
    # No resume brings back a loop's wake-up. Whether it does a job depends on the transcript.
    crons = as_objects(payload.get("session_crons"))
    tasks += [{**cron, "type": WAKE_UP} for cron in crons if cron.get("loop")]
    listed: mailbox.Tasks = {
        "tasks": tasks,
        "jobs": [cron for cron in crons if not cron.get("loop")],
    }
    if listed != {"tasks": [], "jobs": [], **mailbox.TASKS.read(launch)}:
        mailbox.TASKS.write(launch, listed)
    named = _named(tasks)
    return {
        "tasks": named,
        "agents": [task["id"] for task in named if task["kind"] == "subagent"],
        "shells": [task["id"] for task in named if task["kind"] == "shell"],
    }


def leaves_a_shell(call: Object) -> bool:
    """True if the call leaves a shell running: as asked, or by a timeout, Ctrl-B or a message."""
    if call.get("tool_name") != "Bash":
        return False
    said = str(call.get("tool_response"))[:200]
    moved = said.startswith("Command ") and "background" in said and "ID: " in said
    asked = as_object(call.get("tool_input")).get("run_in_background")
    return bool(asked or moved)


def kind_begun(tool: object, given: Object) -> str | None:
    """The kind of task that this call leaves running, unless that is a shell or a subagent."""
    return "teammate" if tool == "Agent" and given.get("name") else _BEGUN_BY.get(str(tool))


def stopped_by(calls: list[Object]) -> list[str]:
    """The tasks that the model has just stopped. A subagent that ends so runs no hook."""
    stops = (call for call in calls if call.get("tool_name") == "TaskStop")
    done = (call for call in stops if "uccessfully stopped" in str(call.get("tool_response")))
    return [
        task for call in done if (task := as_name(as_object(call["tool_input"]).get("task_id")))
    ]


def reported_killed(prompt: str) -> str | None:
    """The id of the task that this prompt reports as killed, if it is such a report."""
    if not prompt.startswith("<task-notification>") or "<status>killed<" not in prompt[:2000]:
        return None
    return as_name(prompt.partition("<task-id>")[2].partition("<")[0])


def at_boundary(launch: str, calls: list[Object]) -> list[Object]:
    """The tasks that these calls have begun. No list shows them until the turn ends."""
    kinds = (kind_begun(call.get("tool_name"), as_object(call.get("tool_input"))) for call in calls)
    return _named([*({"type": kind} for kind in kinds if kind), *_wake_ups(launch, calls)])


def _wake_ups(launch: str, calls: list[Object]) -> list[Object]:
    asked = [
        as_object(c.get("tool_input")) for c in calls if c.get("tool_name") == "ScheduleWakeup"
    ]
    if not asked:
        return []
    delay_s, new = asked[-1].get("delaySeconds"), []
    if isinstance(delay_s, int | float) and not asked[-1].get("stop"):
        due_ms = clock.now_ms() + delay_s * 1000
        new = [{"type": WAKE_UP, "prompt": asked[-1].get("prompt"), "next_fire_at": due_ms}]
    known = mailbox.TASKS.read(launch)
    others = [task for task in known.get("tasks", []) if task.get("type") != WAKE_UP]
    mailbox.TASKS.write(launch, {**known, "tasks": [*others, *new]})
    return new


def _named(tasks: list[Object]) -> list[Object]:
    return [
        {"kind": as_name(task.get("type")) or "task", "id": as_name(task.get("id")) or "unnamed"}
        for task in tasks
    ]
