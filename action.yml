name: agent-footprint
description: Probe an MCP server in real clients, comment on the pull request, and fail on a loss or over a budget.

inputs:
  server:
    description: The server's command, or the URL of a Streamable HTTP server.
  config:
    description: A client's config file, such as .mcp.json, in place of `server`.
  scenario:
    description: A scenario file.
  calls:
    description: The calls to make, as TOOL=JSON, one on each line.
  client:
    description: The clients, with commas. The Action installs Codex; install any other in an earlier step.
    default: codex
  codex-version:
    description: The version of Codex to install. It is pinned, so that a new client is not taken for a change of yours.
    default: 0.162.0
  baseline:
    description: An earlier probe's report.json, to compare with.
  budget:
    description: A budget file to enforce.
  strict:
    description: Whether any avoidable loss fails. With `auto` it does, unless the budget allows that loss.
    default: auto
  comment:
    description: Whether to comment on the pull request. That needs the permission to write pull requests.
    default: "true"
  working-directory:
    description: The folder in which the probe runs, and from which the paths above lead.
    default: .

outputs:
  folder:
    description: The folder with report.json and the captures.
    value: ${{ steps.probe.outputs.folder }}
  markdown:
    description: The file with the comment's text.
    value: ${{ steps.probe.outputs.markdown }}

# Inputs reach the scripts as environment variables. Put into `run`, they would be read as shell code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false # the server keeps the job's own Python
    - id: install
      name: Install agent-footprint
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        CODEX_VERSION: ${{ inputs.codex-version }}
      run: |
        venv="$RUNNER_TEMP/footprint-venv"
        "$PYTHON" -m venv "$venv"
        "$venv/bin/python" -m pip install --quiet "${GITHUB_ACTION_PATH}[probe]" "openai-codex-cli-bin==$CODEX_VERSION"
    - id: probe
      name: Probe, compare and check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_SCENARIO: ${{ inputs.scenario }}
        INPUT_CALLS: ${{ inputs.calls }}
        INPUT_CLIENT: ${{ inputs.client }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_STRICT: ${{ inputs.strict }}
      run: bash "$GITHUB_ACTION_PATH/action/probe.sh" "$RUNNER_TEMP/footprint-venv/bin/footprint"
    # A step of its own, so that the server never has the token in its environment.
    - id: comment
      name: Comment on the pull request
      if: ${{ !cancelled() && inputs.comment == 'true' && steps.probe.outputs.markdown && github.event.pull_request }}
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        MARKDOWN: ${{ steps.probe.outputs.markdown }}
        # The id of this use of the Action, and the place in a matrix, so that each keeps a comment of its own.
        OWNER: ${{ github.workflow }} ${{ github.job }} ${{ github.action }} ${{ strategy.job-index }}
      run: bash "$GITHUB_ACTION_PATH/action/comment.sh"
