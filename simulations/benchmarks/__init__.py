"""`bin/dev bench`: the figures in the docs. Times are measured here and never in a test."""
