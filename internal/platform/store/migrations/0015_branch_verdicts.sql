-- The last that is known of each environment on a repository's default branch.
CREATE TABLE branch_verdicts (
    -- repo is "owner/name" in lower case; repo_name is as GitHub spells it.
    repo        {{key}} NOT NULL,
    name        {{key}} NOT NULL,
    cluster     {{key}} NOT NULL,
    environment {{key}} NOT NULL,
    repo_name   TEXT NOT NULL,
    -- Empty once the environment has been removed.
    verdict     TEXT NOT NULL,
    -- The run that showed it, which may be gone; empty if an audit did.
    run_id      TEXT NOT NULL,
    seen_at     BIGINT NOT NULL,
    PRIMARY KEY (repo, name, cluster, environment)
);
