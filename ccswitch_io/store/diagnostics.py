"""Diagnostics, in a file of their own. Whatever explains a decision is an event instead."""

import contextlib

from ccswitch_io.base.files import private
from ccswitch_io.errors import without_tokens
from ccswitch_io.store.home import Home

LIMIT_BYTES = 1_000_000


def note(home: Home, event: str, *, exc_info: bool = False, **fields: object) -> None:
    """Adds a line to the diagnostics. It never raises, since a full disk must not stop the work."""
    import structlog  # slow to import, and most steps have nothing to note

    processors = structlog.processors
    path = home.diagnostics
    with contextlib.suppress(OSError):
        if path.exists() and path.stat().st_size > LIMIT_BYTES:
            path.replace(path.with_suffix(".log.1"))
        with open(path, "a", opener=private) as file:
            logger = structlog.wrap_logger(
                structlog.WriteLogger(file),
                processors=[
                    processors.add_log_level,
                    processors.TimeStamper(fmt="iso"),
                    # The other traceback renderers print local variables, tokens included.
                    processors.format_exc_info,
                    processors.JSONRenderer(),
                    lambda _logger, _method, line: without_tokens(str(line)),
                ],
            )
            (logger.exception if exc_info else logger.info)(event, **fields)
