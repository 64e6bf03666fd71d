#!/bin/sh
# Prints the path of a Python 3.12 or newer, and fetches one where there is none.
# Each candidate is run, because pyenv leaves shims on PATH for versions that are not active.
set -u

try() {
    "$1" -c 'import sys, ensurepip; assert sys.version_info >= (3, 12); print(sys.executable)' 2>/dev/null && exit 0
}

for candidate in "${PYTHON:-python3.13}" python3.13 python3.12 python3.14 python3 .python/bin/python3 \
    "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.13*/bin/python3 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.1[2-9]*/bin/python3; do
    try "$candidate"
done

if command -v uv >/dev/null && uv python install --quiet --no-bin --install-dir .python 3.13 >&2; then
    for candidate in .python/*/bin/python3; do try "$candidate"; done
fi
for installer in micromamba conda; do
    if command -v "$installer" >/dev/null; then
        rm -rf .python
        "$installer" create --quiet --yes --prefix ./.python --channel conda-forge python=3.13 >&2 && try .python/bin/python3
    fi
done

echo "Python 3.12 or newer is needed. Install it, or uv or micromamba, or run: make PYTHON=/path/to/python" >&2
exit 1
