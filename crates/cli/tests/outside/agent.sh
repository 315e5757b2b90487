#!/usr/bin/env bash
# An agent that speaks the Agent Client Protocol. The file that BEHAVIOUR names redefines the `on_` functions.
# Every message that it gets is added to $TMPDIR/heard, and its process id to $TMPDIR/pids.

send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
answer() { send "\"id\":$id,\"result\":$1"; }
refuse() { send "\"id\":$id,\"error\":$1"; }
update() { send "\"method\":\"session/update\",\"params\":{\"sessionId\":\"$session\",\"update\":{$1}}"; }
say() { update "\"sessionUpdate\":\"agent_message_chunk\",\"content\":{\"type\":\"text\",\"text\":\"$1\"}"; }
finish() { answer "{\"stopReason\":\"end_turn\",\"usage\":{\"totalTokens\":${1:-0},\"outputTokens\":0}}"; }
cost() { update "\"sessionUpdate\":\"usage_update\",\"cost\":{\"amount\":$1,\"currency\":\"USD\"}"; }
hear() { IFS= read -r line && printf '%s\n' "$line" >>"$TMPDIR/heard"; }
await() { until [[ -e $TMPDIR/$1 ]]; do sleep 0.02; done; }
# Succeeds the first time only, whichever process asks.
first() { mkdir "$TMPDIR/$1" 2>/dev/null; }

# Runs a command that has no double quotes in it, as a tool call.
tool() {
  local call="\"toolCallId\":\"$$-$((++calls))\"" output status
  update "\"sessionUpdate\":\"tool_call\",$call,\"kind\":\"execute\",\"rawInput\":{}"
  update "\"sessionUpdate\":\"tool_call_update\",$call,\"rawInput\":{\"command\":\"$1\"}"
  output=$(bash -c "$1" 2>&1 </dev/null)
  status=$?
  output="{\"output\":\"${output//$'\n'/\\n}\",\"exit_code\":$status}"
  update "\"sessionUpdate\":\"tool_call_update\",$call,\"status\":\"completed\",\"rawOutput\":$output"
}

may() {
  local options='[{"optionId":"ever","kind":"allow_always"},{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]'
  local call="{\"toolCallId\":\"asked\",\"rawInput\":{\"command\":\"$1\"}}"
  send "\"id\":\"p\",\"method\":\"session/request_permission\",\"params\":{\"toolCall\":$call,\"options\":$options}"
  hear && [[ $line == *'"yes"'* ]]
}

on_initialize() { answer '{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}'; }
on_new() { answer "{\"sessionId\":\"$session\",\"modes\":{\"availableModes\":[{\"id\":\"default\"},{\"id\":\"yolo\"}]}}"; }
on_load() { say 'Replayed history.' && answer '{}'; }
on_prompt() { say "Done with prompt $prompts." && finish; }
on_cancel() { answer '{"stopReason":"cancelled"}'; }

calls=0 prompts=0
echo $$ >>"$TMPDIR/pids"
# shellcheck source=/dev/null
source "$BEHAVIOUR"
while hear; do
  [[ $line =~ ^\{\"id\":([0-9]+) ]] && id=${BASH_REMATCH[1]}
  [[ $line =~ \"sessionId\":\"([^\"]*) ]] && session=${BASH_REMATCH[1]}
  [[ $line =~ \"method\":\"([^\"]*) ]] || continue
  case ${BASH_REMATCH[1]} in
    initialize) on_initialize ;;
    session/new) session=s-$$ && on_new ;;
    session/load) on_load ;;
    session/prompt) prompts=$((prompts + 1)) && on_prompt ;;
    session/cancel) on_cancel ;;
    *) answer '{}' ;;
  esac
done
