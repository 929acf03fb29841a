"""Reads the past from the log: the timeline, replay, explanations and the report."""
