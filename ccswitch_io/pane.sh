# What a moved pane runs: pane.sh LAUNCH_FOLDER PYTHON ARG...
# It stands where the user's shell stood, so that the pane outlives the client.
main() {
  folder=$1 python=$2
  shift
  trap : INT QUIT
  set -m
  "$@"
  status=$?
  # After Ctrl-Z there is no prompt to type `fg` at.
  while [ "$status" -gt 128 ]; do
    case $(kill -l "$status" 2>/dev/null) in
      TSTP | STOP | TTIN | TTOU) fg >/dev/null; status=$? ;;
      *) break ;;
    esac
  done
  "$python" -P -c 'import ccswitch_io' 2>/dev/null &&
    exec "$python" -P -m ccswitch_io.landing "$folder" "$status"
  exec "${SHELL:-/bin/sh}"
}
main "$@"
