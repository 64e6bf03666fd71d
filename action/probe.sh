#!/usr/bin/env bash
# Probes, compares and checks, and writes the comment's text. $1 is the footprint program; action.yml gives the rest.
set -euo pipefail
footprint=$1
shown_lines=4

case $INPUT_STRICT in
    true) loss_option=--strict ;;
    false) loss_option= ;;
    auto) if [[ $INPUT_BUDGET ]]; then loss_option=--check-losses; else loss_option=--strict; fi ;;
    *) echo "::error::the input 'strict' must be true, false or auto" && exit 2 ;;
esac
if [[ -z $INPUT_SERVER$INPUT_CONFIG$INPUT_SCENARIO ]]; then
    echo "::error::give the input 'server', 'config' or 'scenario'"
    exit 2
fi

work=$(mktemp -d "$RUNNER_TEMP/footprint.XXXXXX")
folder=$work/probe markdown=$work/comment.md verdict=$work/verdict.txt
printf 'folder=%s\nmarkdown=%s\n' "$folder" "$markdown" >>"$GITHUB_OUTPUT"

# The log quotes the server, and the runner would obey a line of it such as `::error::`.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
trap 'echo "::$resume::"' EXIT
exec 2>&1 # one stream, so that nothing arrives after that last line

probe=(probe "--out=$folder" "--client=$INPUT_CLIENT")
[[ $INPUT_SERVER ]] && probe+=("--server=$INPUT_SERVER")
[[ $INPUT_CONFIG ]] && probe+=("--config=$INPUT_CONFIG")
while IFS= read -r call; do
    [[ ${call//[[:space:]]/} ]] && probe+=("--call=$call")
done <<<"$INPUT_CALLS"
[[ $INPUT_SCENARIO ]] && probe+=(-- "$INPUT_SCENARIO")

check=(check "$folder")
[[ $INPUT_BUDGET ]] && check+=("--budget=$INPUT_BUDGET")
[[ $loss_option ]] && check+=("$loss_option")

# An inconclusive probe leaves a report too, and then the check fails with its cause.
status=0
"$footprint" "${probe[@]}" || status=$?
if [[ -f $folder/report.json ]]; then
    "$footprint" "${check[@]}" >"$verdict" || status=$?
    cat "$verdict"
    if [[ $INPUT_BASELINE ]]; then
        { "$footprint" diff -- "$INPUT_BASELINE" "$folder" &&
            "$footprint" diff --markdown -- "$INPUT_BASELINE" "$folder" >"$markdown"; } || status=2
    fi
fi

[[ -s $markdown ]] || echo "### Context footprint" >"$markdown"
{
    case $status in
        0) printf '\n**The check passed.**\n' ;;
        1) printf '\n**The check failed.**\n' ;;
        *) printf "\n**The check could not be completed.** The job's log says why.\n" ;;
    esac
    if [[ -s $verdict ]]; then
        # Indented lines are a block of plain text that nothing in them can end, as it could a fence.
        echo
        head -n "$shown_lines" "$verdict" | sed 's/^/    /'
        more=$(($(wc -l <"$verdict") - shown_lines))
        ((more <= 0)) || echo "    and $more more, in the job's log"
    fi
} >>"$markdown"
cat "$markdown" >>"$GITHUB_STEP_SUMMARY"
exit "$status"
