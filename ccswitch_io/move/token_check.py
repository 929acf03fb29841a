"""`token_check LAUNCH_FOLDER ACCOUNT`. tmux runs it before a kill: could a pane get the token?"""

import sys
from pathlib import Path

from ccswitch_io.config import config_file, tokens
from ccswitch_io.errors import Exit, reported
from ccswitch_io.store import launches


def main() -> int:
    folder, account = Path(sys.argv[1]), sys.argv[2]
    if (record := launches.record(folder)) is None:
        return Exit.FAILED
    home = launches.home_of(folder, record)
    tokens.read(
        home, account, config_file.in_force(home)[0].token_commands.get(account), record.env
    )
    return Exit.OK


if __name__ == "__main__":
    sys.exit(reported(main))
