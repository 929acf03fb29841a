"""The messages that a client had queued and never delivered, by its transcript."""

import re

from ccswitch_io.base.objects import as_text
from ccswitch_io.client import transcript

_OPERATION = re.compile(rb'"type": ?"queue-operation"')


def is_report(text: str) -> bool:
    """From a task, not from a person."""
    return text.startswith("<task-")


def undelivered(own: transcript.Own) -> list[str]:
    """Oldest first."""
    waiting: list[str] = []
    for fields in reversed(list(own.mentioning(_OPERATION))):
        operation, text = fields.get("operation"), as_text(fields.get("content")) or ""
        if operation == "enqueue":
            waiting.append(text)
        elif operation == "popAll":
            waiting = list(filter(is_report, waiting))
        elif text in waiting:
            waiting.remove(text)
        elif operation and waiting and not text:
            # The client takes a person's messages first.
            waiting.remove(min(waiting, key=is_report))
    return list(filter(None, waiting))
