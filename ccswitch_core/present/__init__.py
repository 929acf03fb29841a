"""The state as people and hooks are shown it. No rule reads any of this."""
