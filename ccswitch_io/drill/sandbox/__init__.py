"""The parts of the rig: a scratch home, a private tmux server, its panes and processes."""
