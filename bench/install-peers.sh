#!/bin/sh
# Install the pinned peers under one directory. Nothing is installed globally.
# usage: install-peers.sh DIR [name...]     (default: the five /goal peers)
set -eu
dir=${1:-${PEERS_DIR:?give an install directory, or set PEERS_DIR}}
[ $# -gt 0 ] && shift
[ $# -gt 0 ] || set -- codex claude hermes pizza qwen
mkdir -p "$dir"

# qwen needs Node 22 or newer; every npm peer gets the same Node.
[ -x "$dir/node/bin/node" ] || micromamba create -q -y -p "$dir/node" -c conda-forge nodejs=24.16.0
PATH=$dir/node/bin:$PATH

from_npm() { mkdir -p "$dir/$1" && npm install --prefix "$dir/$1" --no-audit --no-fund --loglevel=error "$2"; }
from_pypi() { python3 -m venv "$dir/$1" && "$dir/$1/bin/pip" install -q "$2"; }

for name; do
  case $name in
    codex) from_npm codex @openai/codex@0.177.4 ;;
    claude) from_npm claude @anthropic-ai/claude-code@2.1.358 ;;
    hermes) from_pypi hermes hermes-agent==0.19.0 ;;
    pizza) from_npm pizza @pizzapi/pizza@0.52.0 ;;
    qwen) from_npm qwen @qwen-code/qwen-code@0.24.4 ;;
    *) echo "unknown peer: $name" >&2; exit 2 ;;
  esac
done
