name: signalbox
description: Say whether the cluster would admit what a GitOps change renders to
branding:
  icon: check-circle
  color: green

inputs:
  path:
    description: The repository's directory in the workspace.
    default: .
  policies:
    description: Files or directories with the cluster's policies, one on each line.
  no-policies:
    description: With true, only what is built into Kubernetes applies.
    default: "false"
  server:
    description: A signalbox server that supplies the policies, in place of `policies`.
  token:
    description: "The server's token. Without it the job's own identity is used, which needs `id-token: write`. A fork's pull request has neither."
  base:
    description: The branch or commit to compare with. By default the target of the pull request or merge queue; on other events, everything is checked.
  all:
    description: With true, every environment is checked, changed or not.
    default: "false"
  base-policies:
    description: The old policies, one path on each line, to list what `policies` would start or stop refusing.
  cluster:
    description: Only this cluster's environments.
  kube-version:
    description: The cluster's Kubernetes version. Quote it, or YAML reads 1.30 as 1.3.
  strict:
    description: With true, what cannot be decided offline fails.
    default: "false"
  args:
    description: More arguments for `signalbox check`, one on each line, such as --default-chart=chart.
  cache:
    description: With false, renders and verdicts are not kept between runs.
    default: "true"
  version:
    description: The release to download, such as v1.2.3. By default the action's own tag; at any other ref, the action builds its own source.
  binary:
    description: A signalbox that is already installed, in place of `version`.

outputs:
  verdict:
    description: pass, warn, deny, error or skipped.
    value: ${{ steps.check.outputs.verdict }}
  json-file:
    description: The path of the report as JSON.
    value: ${{ steps.check.outputs.json-file }}
  sarif-file:
    description: The path of the report as SARIF.
    value: ${{ steps.check.outputs.sarif-file }}
  markdown-file:
    description: The path of the report as Markdown, which is also the job's summary.
    value: ${{ steps.check.outputs.markdown-file }}

runs:
  using: composite
  steps:
    - id: download
      if: inputs.binary == ''
      shell: bash
      env:
        VERSION: ${{ inputs.version }}
        ACTION_REF: ${{ github.action_ref }}
        RELEASES: https://github.com/${{ github.action_repository || 'signalbox-dev/signalbox' }}/releases/download
      run: bash "$GITHUB_ACTION_PATH/deploy/action/download.sh"

    - if: inputs.binary == '' && steps.download.outputs.binary == ''
      uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false

    - id: build
      if: inputs.binary == '' && steps.download.outputs.binary == ''
      shell: bash
      run: |
        GOBIN="$RUNNER_TEMP/signalbox" make -C "$GITHUB_ACTION_PATH" install
        echo "binary=$RUNNER_TEMP/signalbox/signalbox" >> "$GITHUB_OUTPUT"

    - if: inputs.cache == 'true'
      uses: actions/cache/restore@v5
      with:
        # Only results: they are encrypted with their inputs, and a fetched chart may be private.
        path: |
          ~/.cache/signalbox/results
          ~/Library/Caches/signalbox/results
        key: signalbox-${{ runner.os }}-${{ github.job }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: signalbox-${{ runner.os }}-${{ github.job }}-

    - id: check
      shell: bash
      # Inputs reach the script as variables, so that none is ever read as shell code.
      env:
        SIGNALBOX: ${{ inputs.binary || steps.download.outputs.binary || steps.build.outputs.binary }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_POLICIES: ${{ inputs.policies }}
        INPUT_NO_POLICIES: ${{ inputs.no-policies }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ALL: ${{ inputs.all }}
        INPUT_BASE_POLICIES: ${{ inputs.base-policies }}
        INPUT_CLUSTER: ${{ inputs.cluster }}
        INPUT_KUBE_VERSION: ${{ inputs.kube-version }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_ARGS: ${{ inputs.args }}
        FROM_FORK: ${{ github.event.pull_request && github.event.pull_request.head.repo.id != github.event.repository.id }}
        TARGET_BRANCH: ${{ github.base_ref || github.event.merge_group.base_ref }}
      run: bash "$GITHUB_ACTION_PATH/deploy/action/check.sh"

    - if: ${{ !cancelled() && inputs.cache == 'true' }}
      uses: actions/cache/save@v5
      with:
        path: |
          ~/.cache/signalbox/results
          ~/Library/Caches/signalbox/results
        key: signalbox-${{ runner.os }}-${{ github.job }}-${{ github.run_id }}-${{ github.run_attempt }}
