"""The outside programs and services that ccswitch talks to."""
