#!/bin/sh
# Gets a Chromium for the page's tests: the system's, Debian's, or else Playwright's. $1 is the venv's bin folder.
set -eu

for name in chromium chromium-browser google-chrome; do
    command -v "$name" >/dev/null && exit 0
done
if [ "$(id -u)" = 0 ] && [ -f /etc/debian_version ] && ! grep -qi ubuntu /etc/os-release; then
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium >/dev/null
else
    "$1/playwright" install chromium || echo "no Chromium could be installed, so the browser tests will be skipped" >&2
fi
