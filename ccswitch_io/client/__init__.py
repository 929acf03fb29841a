"""All that knows the formats of Claude Code."""
