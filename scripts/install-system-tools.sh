#!/usr/bin/env bash
# Installs what `npm run test:system` needs, on Debian or Ubuntu.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! { command -v bwrap && command -v chromium && command -v tmux; } >/dev/null; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq bubblewrap chromium fonts-dejavu-core tmux
fi

for manifest in test/peers/package.json test/peers/*/package.json; do
  npm ci --prefix "$(dirname "$manifest")"
done
