# Give either hook `args` that name the policies: --policies=PATH, --server=URL or --no-policies.
- id: signalbox
  name: signalbox check
  description: Say whether the cluster would admit the environments that the commit changes. Uses the signalbox on PATH.
  entry: signalbox check --base HEAD
  language: system
  pass_filenames: false
  # A commit that only deletes files changes environments too.
  always_run: true
  stages: [pre-commit, manual]
  minimum_pre_commit_version: 3.2.0

- id: signalbox-build
  name: signalbox check
  description: The same, with a signalbox that pre-commit builds once, which takes several minutes.
  entry: signalbox check --base HEAD
  language: golang
  pass_filenames: false
  always_run: true
  stages: [pre-commit, manual]
  minimum_pre_commit_version: 3.2.0
