# Publishes a release for signalbox's train. Put it in .github/workflows on the default branch,
# and give the Project `publish: {}`.
name: publish
run-name: Publish ${{ github.event.client_payload.tag }}

on:
  repository_dispatch:
    types: [signalbox-publish]

# A repeat waits for the first, and so sees its status.
concurrency:
  group: publish-${{ github.event.client_payload.id }}

permissions:
  contents: read
  packages: write
  statuses: write

jobs:
  publish:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      GH_TOKEN: ${{ github.token }}
      ID: ${{ github.event.client_payload.id }}
      VERSION: ${{ github.event.client_payload.version }}
      COMMIT: ${{ github.event.client_payload.commit }}
      CONTEXT: ${{ github.event.client_payload.context }}
      LOG: ${{ github.server_url }}/${{ github.repository }}/actions/runs/${{ github.run_id }}
    steps:
      # After a crash signalbox may send an id again. Each status that is set here names it.
      - id: claim
        name: Ignore a repeated id
        run: |
          seen=$(gh api --paginate "repos/$GITHUB_REPOSITORY/commits/$COMMIT/statuses" \
            --jq '.[] | select(.context == env.CONTEXT and .description == "run " + env.ID) | .id')
          if [ -n "$seen" ]; then
            echo "Run $ID has been handled."
            exit 0
          fi
          gh api --silent "repos/$GITHUB_REPOSITORY/statuses/$COMMIT" \
            -f state=pending -f context="$CONTEXT" -f description="run $ID" -f target_url="$LOG"
          echo first=true >>"$GITHUB_OUTPUT"

      # The commit is not on the branch yet, and has no tag.
      - if: steps.claim.outputs.first
        uses: actions/checkout@v5
        with:
          ref: ${{ env.COMMIT }}
          persist-credentials: false

      # Replace this step with your own.
      - if: steps.claim.outputs.first
        name: Build and push
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:$VERSION"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker build --tag "$image" .
          docker push "$image"

      - if: always() && steps.claim.outputs.first
        name: Answer
        env:
          STATE: ${{ job.status == 'success' && 'success' || 'failure' }}
        run: |
          gh api --silent "repos/$GITHUB_REPOSITORY/statuses/$COMMIT" \
            -f state="$STATE" -f context="$CONTEXT" -f description="run $ID" -f target_url="$LOG"
