"""The control loop: `survey` looks, `step` decides and logs, and `effects` acts.

The `tick` runs it every minute, and a `worker` runs it when a hook or a deadline asks.
"""
