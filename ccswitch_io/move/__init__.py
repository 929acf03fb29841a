"""A move, in its order: `panes` looks, `dispatch` kills, `resume` starts, `after_exit` ends."""
