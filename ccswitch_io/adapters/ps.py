"""An older name."""

from ccswitch_io.adapters.processes import Job
from ccswitch_io.adapters.processes import jobs as listed
from ccswitch_io.adapters.processes import jobs_on as on

__all__ = ["Job", "listed", "on"]
