#!/bin/sh
# ccswitch shim: sends `claude` through the gate. To remove it: ccswitch shim uninstall
@HOME@
# A service or cron may have a PATH with no other `claude` on it.
case :$PATH: in *:@CLIENT_FOLDER@:*) ;; *) PATH=$PATH:@CLIENT_FOLDER@ ;; esac

if [ -z "${CCSWITCH_OFF-}" ]; then
  if @IS_THERE@ && @INTERPRETER@ -I -S -c '' 2>/dev/null; then
    exec @PYTHON@ -c '
import os, signal, sys
shim, *words = sys.argv[1:]
try:
    from ccswitch_io.cli.main import main
    sys.argv = ["ccswitch", "exec", "--", "claude", *words]
    if (status := main()) != 2:  # 2: a broken config, or no accounts
        sys.exit(status)
except Exception as error:
    print(f"ccswitch: it is broken ({type(error).__name__})", file=sys.stderr)
print("ccswitch: starting claude on its own login, not managed", file=sys.stderr, flush=True)
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execve(shim, [shim, *words], {**os.environ, "CCSWITCH_OFF": "1"})
' "$0" "$@"
  fi
  echo "ccswitch: it is gone, so claude starts on its own login. To end this notice, remove $0" >&2
fi

# A wrapper that comes before this folder may be what called us.
rest=:$PATH:
rest=${rest#*:"${0%/*}":}${PATH}:
while [ -n "$rest" ]; do
  client=${rest%%:*}/claude
  rest=${rest#*:}
  if ! { [ -f "$client" ] && [ -x "$client" ]; } || [ "$client" -ef "$0" ]; then continue; fi
  command -p head -c 8192 "$client" | command -p grep -Eqa @SHIM@ || exec "$client" "$@"
done
echo "ccswitch: claude: command not found" >&2
exit 127
