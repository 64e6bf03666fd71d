#!/bin/sh
# Installs the pinned clients, servers and Node into .cache/clients. It does nothing when they are there already.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
target="$here/../../.cache/clients"

cmp -s "$here/package.json" "$target/installed.json" && exit 0
command -v npm >/dev/null || { echo "npm is needed to install the test clients" >&2; exit 1; }

mkdir -p "$target"
cp "$here/package.json" "$target/package.json"
cd "$target"
npm install --no-package-lock --no-audit --no-fund --ignore-scripts --loglevel=error
# These three link their native binary in an install script. No other package's script is run.
npm rebuild --loglevel=error node @anthropic-ai/claude-code opencode-ai
for program in node claude opencode; do "node_modules/.bin/$program" --version >/dev/null; done
cp package.json installed.json
