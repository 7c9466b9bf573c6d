-- Webhooks that have been stored, so that a second delivery of one does nothing.
CREATE TABLE deliveries (
    guid        {{key}} PRIMARY KEY,
    received_at BIGINT NOT NULL
);
CREATE INDEX deliveries_by_age ON deliveries (received_at);

-- When GitHub was last asked for failed deliveries. It has one row.
CREATE TABLE delivery_sweep (
    id       BIGINT PRIMARY KEY,
    swept_at BIGINT NOT NULL
);

-- One run of one check. Its subject is a pull request, or a commit if pull is 0.
CREATE TABLE check_runs (
    id           {{key}} PRIMARY KEY,
    -- owner and repo ("owner/name") are in lower case; repo_name is as GitHub spells it.
    owner        {{key}} NOT NULL,
    repo         {{key}} NOT NULL,
    repo_name    TEXT NOT NULL,
    pull         BIGINT NOT NULL,
    head         {{key}} NOT NULL,
    branch       TEXT NOT NULL,
    base         TEXT NOT NULL,
    name         {{key}} NOT NULL,
    state        TEXT NOT NULL,
    -- A standing run is the one that counts for its subject; a stale one is to be run again.
    standing     BOOLEAN NOT NULL DEFAULT TRUE,
    stale        BOOLEAN NOT NULL DEFAULT FALSE,
    tries        BIGINT NOT NULL DEFAULT 0,
    github_id    BIGINT NOT NULL DEFAULT 0,
    verdict      TEXT NOT NULL DEFAULT '',
    conclusion   TEXT NOT NULL DEFAULT '',
    title        TEXT NOT NULL DEFAULT '',
    started_at   BIGINT NOT NULL,
    concluded_at BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX check_runs_by_pull ON check_runs (repo, pull, started_at);
CREATE INDEX check_runs_by_head ON check_runs (repo, head);
CREATE INDEX check_runs_by_age ON check_runs (started_at);
CREATE INDEX check_runs_standing ON check_runs (owner, repo) WHERE standing;
CREATE INDEX check_runs_unfinished ON check_runs (started_at) WHERE state IN ('started', 'judged', 'concluded');

-- A run's result, as versioned and gzipped JSON.
CREATE TABLE check_reports (
    run_id {{key}} PRIMARY KEY REFERENCES check_runs (id) ON DELETE CASCADE,
    result {{bytes}} NOT NULL
);

-- What a run found on each cluster, and by which commit of its policies.
CREATE TABLE check_clusters (
    run_id        {{key}} NOT NULL REFERENCES check_runs (id) ON DELETE CASCADE,
    cluster       {{key}} NOT NULL,
    verdict       TEXT NOT NULL,
    policy_commit TEXT NOT NULL,
    PRIMARY KEY (run_id, cluster)
);
