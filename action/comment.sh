#!/usr/bin/env bash
# Posts the file $MARKDOWN on the pull request, or updates the comment that $OWNER posted before.
set -euo pipefail

marker="<!-- agent-footprint $(printf '%s' "$OWNER" | cksum | tr ' ' -) -->"
issues="repos/$GITHUB_REPOSITORY/issues"
body=$(mktemp "$RUNNER_TEMP/comment.XXXXXX")
{ echo "$marker" && cat "$MARKDOWN"; } >"$body"

post() {
    local ours=".[] | select(.user.type == \"Bot\" and (.body | startswith(\"$marker\"))) | .id" earlier
    earlier=$(gh api --paginate "$issues/$PULL_REQUEST/comments" --jq "$ours") || return
    if [[ $earlier ]]; then
        gh api --silent --method PATCH "$issues/comments/${earlier%%$'\n'*}" --field "body=@$body"
    else
        gh api --silent --method POST "$issues/$PULL_REQUEST/comments" --field "body=@$body"
    fi
}

# A pull request from a fork gets a token that cannot write, which says nothing about the server.
post || echo "::warning::The comment could not be posted. It needs 'pull-requests: write'. The job's summary has its text."
