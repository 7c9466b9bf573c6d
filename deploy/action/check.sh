#!/usr/bin/env bash
# Runs `signalbox check` for action.yml, and exits as it does.
set -euo pipefail

dir=${INPUT_PATH:-.}
reports=$(mktemp -d "$RUNNER_TEMP/signalbox.XXXXXX")
args=(--output=github)
for report in json=report.json sarif=report.sarif markdown=report.md; do
  args+=("--output-file=${report%=*}=$reports/${report#*=}")
done

# add_lines PREFIX TEXT adds an argument for each line of TEXT that is not blank.
add_lines() {
  local line
  while read -r line; do
    [[ -z $line ]] || args+=("$1$line")
  done <<< "${2//$'\r'/}"
}

# is_true NAME VALUE refuses a mistyped switch, which would otherwise be off in silence.
is_true() {
  case $2 in
    true | True | TRUE) return 0 ;;
    false | False | FALSE | '') return 1 ;;
  esac
  echo "::error::$1 must be true or false"
  exit 2
}

# fetch REFSPEC gets what a default checkout, which has one commit, lacks for a merge base.
fetch() {
  local deepen=()
  if [[ $(git -C "$dir" rev-parse --is-shallow-repository) == true ]]; then
    deepen=(--unshallow)
  fi
  git -C "$dir" fetch --quiet --no-tags ${deepen[@]+"${deepen[@]}"} origin -- "$(git -C "$dir" rev-parse HEAD)" "$@" ||
    echo "::warning::could not fetch the base; give actions/checkout fetch-depth: 0"
}

has_merge_base() { git -C "$dir" merge-base -- "$1" HEAD > /dev/null 2>&1; }

# cannot_run MESSAGE STATUS ends a step that has no report.
cannot_run() {
  echo "verdict=error" >> "$GITHUB_OUTPUT"
  echo "### ❌ signalbox could not run; $1" >> "$GITHUB_STEP_SUMMARY"
  exit "$2"
}

if [[ -n ${INPUT_SERVER:-} && -z ${INPUT_TOKEN:-}${SIGNALBOX_TOKEN:-}${ACTIONS_ID_TOKEN_REQUEST_URL:-} ]]; then
  cause="the job cannot sign in to the server. Give it \`id-token: write\`, or set \`token\`"
  if [[ ${FROM_FORK:-} == true ]]; then
    cause="GitHub gives a fork's pull request neither an id-token nor secrets, so it cannot sign in to the server."
    cause+=" Have the GitHub App check it, or push its commits to a branch of this repository"
  fi
  echo "::error::$cause"
  cannot_run "$cause" 2
fi

target=${TARGET_BRANCH:-}
base=${INPUT_BASE:-${target:+origin/${target#refs/heads/}}}
if is_true all "${INPUT_ALL:-}" || [[ -z $base || -n ${INPUT_BASE_POLICIES:-} ]]; then
  args+=(--all)
else
  if ! has_merge_base "$base"; then
    if [[ $base =~ ^[0-9a-f]{40}$ ]]; then
      fetch "$base"
    elif [[ $base == HEAD* ]]; then
      fetch
    else
      base=origin/${base#origin/}
      fetch "+${base#origin/}:refs/remotes/$base"
    fi
  fi
  args+=("--base=$base")
fi

add_lines --policies= "${INPUT_POLICIES:-}"
add_lines --base-policies= "${INPUT_BASE_POLICIES:-}"
add_lines --server= "${INPUT_SERVER:-}"
add_lines --cluster= "${INPUT_CLUSTER:-}"
add_lines --kube-version= "${INPUT_KUBE_VERSION:-}"
add_lines '' "${INPUT_ARGS:-}"
if is_true no-policies "${INPUT_NO_POLICIES:-}"; then args+=(--no-policies); fi
if is_true strict "${INPUT_STRICT:-}"; then args+=(--strict); fi
if [[ -n ${INPUT_TOKEN:-} ]]; then export SIGNALBOX_TOKEN=$INPUT_TOKEN; fi

status=0
"$SIGNALBOX" check "${args[@]}" -- "$dir" || status=$?

if [[ ! -s $reports/report.md ]]; then
  cannot_run "the step's log says why" $((status ? status : 3))
fi
cat "$reports/report.md" >> "$GITHUB_STEP_SUMMARY"
{
  echo "verdict=$(sed -n 's/^  "verdict": "\([a-z]*\)".*/\1/p' "$reports/report.json")"
  echo "json-file=$reports/report.json"
  echo "sarif-file=$reports/report.sarif"
  echo "markdown-file=$reports/report.md"
} >> "$GITHUB_OUTPUT"
exit "$status"
