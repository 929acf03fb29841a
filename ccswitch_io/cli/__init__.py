"""The `ccswitch` command: one module for each group of subcommands."""
