#!/bin/sh
# ccswitch shim: sends `claude` through the gate. To remove it: ccswitch shim uninstall
@HOME@
# A service or cron may have a PATH with no other `claude` on it.
case :$PATH: in *:@CLIENT_FOLDER@:*) ;; *) PATH=$PATH:@CLIENT_FOLDER@ ;; esac

# An editor that is given this as its wrapper names its own client first.
given=claude
case ${1-} in /*/claude) [ -f "$1" ] && [ -x "$1" ] && given=$1 && shift ;; esac

has_pools() { LC_ALL=C command -p grep -Eqs @POOLS@ @CONFIGS@; }

if [ -z "${CCSWITCH_OFF-}${CCSWITCH_FAILED-}" ]; then
  if @IS_THERE@ && @INTERPRETER@ -I -S -c '' 2>/dev/null; then
    CCSWITCH_SHIM=@STATE@ exec @PYTHON@ -c '
import os, signal, sys
shim, client, *words = sys.argv[1:]
try:
    from ccswitch_io.cli.main import main
    sys.argv = ["ccswitch", "exec", "--", client, *words]
    if (status := main()) != 2:  # 2: a broken config, or no accounts
        sys.exit(status)
except Exception as error:
    print(f"ccswitch: it is broken ({type(error).__name__})", file=sys.stderr)
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
words = words if client == "claude" else [client, *words]
os.execve(shim, [shim, *words], {**os.environ, "CCSWITCH_FAILED": "1"})
' "$0" "$given" "$@"
  fi
  echo "ccswitch: it is gone. To end this notice, remove $0" >&2
fi

if [ -n "${CCSWITCH_OFF-}" ]; then
  has_pools && echo "ccswitch: CCSWITCH_OFF is set, so claude starts on its own login, in no pool" >&2
elif has_pools; then
  echo "ccswitch: claude was not started, since there are pools and your own login is in none." \
    "To use it all the same: CCSWITCH_OFF=1 claude" >&2
  exit 2
else
  echo "ccswitch: starting claude on its own login, not managed" >&2
fi

# A wrapper that comes before this folder may be what called us.
rest=:$PATH:
rest=${rest#*:"${0%/*}":}${PATH}:
[ "$given" = claude ] || rest=${given%/*}:$rest
while [ -n "$rest" ]; do
  client=${rest%%:*}/claude
  rest=${rest#*:}
  if ! { [ -f "$client" ] && [ -x "$client" ]; } || [ "$client" -ef "$0" ]; then continue; fi
  command -p head -c 8192 "$client" | command -p grep -Eqa @SHIM@ && continue
  # A tmux server that this client starts would hand these on to every later pane.
  unset CCSWITCH_OFF CCSWITCH_FAILED CCSWITCH_SHIM
  # But a wrapper may call `claude` again.
  [ "$(command -p head -c 2 "$client")" = '#!' ] && export CCSWITCH_OFF=1
  exec "$client" "$@"
done
echo "ccswitch: claude: command not found" >&2
exit 127
