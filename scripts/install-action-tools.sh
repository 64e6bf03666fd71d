#!/bin/sh
# Gets actionlint, ShellCheck and jq for the GitHub Action's tests: the system's, or conda-forge's in .cache/actionlint.
set -eu
target="$(cd "$(dirname "$0")/.." && pwd)/.cache/actionlint"

PATH="$target/bin:$PATH"
missing=
for name in actionlint shellcheck jq; do
    command -v "$name" >/dev/null || missing="$missing $name"
done
[ -n "$missing" ] || exit 0
for installer in micromamba mamba conda; do
    if command -v "$installer" >/dev/null; then
        exec "$installer" create --yes --quiet --prefix "$target" --override-channels -c conda-forge actionlint shellcheck jq
    fi
done
echo "some of the Action's tests will be skipped: install$missing, or micromamba" >&2
