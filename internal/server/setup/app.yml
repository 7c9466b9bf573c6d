# The GitHub App's manifest. docs/github-app.md says what each line is for.
name: signalbox
description: Checks a release as its cluster would, then releases and promotes it.
public: false

default_permissions:
  actions: read         # the train: required workflows, and telling a workflow's second run from another's
  checks: write         # check runs and their re-run buttons
  contents: write       # files; the train's merges, tags and releases; dispatches. Checks alone need read
  deployments: write    # rollbacks, and the health of releases
  issues: read          # needed for the issue_comment event
  members: read         # the teams that role bindings and approval policies name
  merge_queues: read    # needed for the merge_group event
  metadata: read        # who may write, and branch rules
  pull_requests: write  # the comment, the reaction to /retest, and rollback pull requests
  statuses: read        # commit statuses in "all green"
  # security_events: read  # add it if the train's branch has a code scanning rule
  # workflows: write       # add it to let the train merge two edits of one workflow file

default_events:
  - check_run
  - check_suite
  - deployment_status
  - issue_comment
  - merge_group
  - pull_request
  - pull_request_review
  - push
  - release
  - repository_dispatch
  - status
