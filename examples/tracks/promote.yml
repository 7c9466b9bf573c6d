# Promotes tracks with the command line alone. Copy it to .github/workflows/.
#
#   daily                 standard and trailing move, unattended
#   a GA release          latest moves; publish the release after pushing its image
#   "Run workflow"        the plan is shown, and applied once someone approves it
#
# It needs the variable DOCKER_USERNAME, the secrets DOCKER_TOKEN and SLACK_WEBHOOK_URL (optional),
# and an environment named track-promotion with required reviewers.
name: Promote tracks

on:
  schedule:
    - cron: "0 10 * * *" # UTC, so 06:00 in New York in summer and 05:00 in winter
  release:
    types: [released]
  workflow_dispatch:
    inputs:
      tracks:
        description: Tracks to promote
        default: standard,trailing

permissions: {}

env:
  REPO: acme/app
  SIGNALBOX_VERSION: v0.1.0

jobs:
  plan:
    if: github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    env: &credentials
      DOCKER_USERNAME: ${{ vars.DOCKER_USERNAME }}
      DOCKER_TOKEN: ${{ secrets.DOCKER_TOKEN }}
      SIGNALBOX_SLACK_WEBHOOK_URL: ${{ secrets.SLACK_WEBHOOK_URL }}
    outputs:
      plan: ${{ steps.plan.outputs.plan }}
    steps:
      - &install
        name: Install signalbox
        env:
          GH_TOKEN: ${{ github.token }}
        shell: bash
        run: |
          mkdir "$RUNNER_TEMP/signalbox"
          gh release download "$SIGNALBOX_VERSION" --repo signalbox-dev/signalbox --pattern '*_linux_amd64.tar.gz' --output - |
            tar -xz -C "$RUNNER_TEMP/signalbox"
          echo "$RUNNER_TEMP/signalbox" >> "$GITHUB_PATH"
      # For a registry other than Docker Hub, run `docker login` here and in the apply job.
      - id: plan
        name: Plan
        env:
          TRACKS: ${{ inputs.tracks }}
        shell: bash
        run: |
          signalbox tracks promote --repo "$REPO" --tracks "$TRACKS" --plan-out plan.json 2>&1 | tee plan.txt
          sed 's/^/    /' plan.txt >> "$GITHUB_STEP_SUMMARY"
          echo "plan=$(tr -d '\n' < plan.json)" >> "$GITHUB_OUTPUT"

  # A job of its own, outside the concurrency group: a waiting approval must never block latest.
  approve:
    needs: plan
    runs-on: ubuntu-latest
    environment: track-promotion
    steps:
      - run: echo Approved.

  apply:
    needs: [plan, approve]
    if: ${{ !cancelled() && (github.event_name != 'workflow_dispatch' || needs.approve.result == 'success') }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency:
      group: tracks
      cancel-in-progress: false
    env: *credentials
    steps:
      - *install
      - id: apply
        name: Apply
        env:
          PLAN: ${{ needs.plan.outputs.plan }}
        shell: bash
        run: |
          case "$GITHUB_EVENT_NAME" in
            schedule) signalbox tracks promote --repo "$REPO" --tracks standard,trailing --apply ;;
            release) signalbox tracks promote --repo "$REPO" --tracks latest --apply ;;
            *)
              printf '%s' "$PLAN" > plan.json
              signalbox tracks promote --repo "$REPO" --plan plan.json --apply
              ;;
          esac
