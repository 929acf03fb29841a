"""An older name."""

from ccswitch_io.adapters.processes import is_a_prompt, runs_one_command

__all__ = ["is_a_prompt", "runs_one_command"]
