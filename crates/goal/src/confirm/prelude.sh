set -o pipefail
# Reads what a stage left unread, so that the stage before it runs to its end and gives its true status.
__drain() { local status=$?; head -c 16777216 >/dev/null; return "$status"; }
# Succeeds if the last status was 0 or one of the arguments.
__allow() { local status=$?; [[ " 0 $* " == *" $status "* ]] || return "$status"; }
