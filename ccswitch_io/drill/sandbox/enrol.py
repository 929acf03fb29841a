"""Runs `ccswitch account add` for each name and token in the JSON object on stdin.

One interpreter serves them all, because starting it costs far more than the command does.
"""

import json
import os
import runpy
import sys


def add(name: str, token: str) -> None:
    reader, writer = os.pipe()
    with open(writer, "w", encoding="utf-8") as pipe:
        print(token, file=pipe)
    with open(reader, encoding="utf-8") as sys.stdin:
        sys.argv[1:] = ["account", "add", name]
        try:
            runpy.run_module("ccswitch_io", run_name="__main__")
        except SystemExit as stop:
            if stop.code:
                raise


if __name__ == "__main__":
    for account in json.load(sys.stdin).items():
        add(*account)
