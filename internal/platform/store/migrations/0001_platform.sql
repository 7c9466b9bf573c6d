-- A replica is alive until expires_at, by the database's clock.
CREATE TABLE replicas (
    id         {{key}} PRIMARY KEY,
    expires_at BIGINT NOT NULL
);

-- A lease counts for as long as its replica is alive.
CREATE TABLE leases (
    name    {{key}} PRIMARY KEY,
    replica {{key}} NOT NULL,
    token   TEXT NOT NULL
);

-- Jobs that have not started, so that equal ones merge and a group's backlog can be counted.
CREATE TABLE waiting_jobs (
    digest     {{key}} PRIMARY KEY,
    job_id     BIGINT NOT NULL,
    fair_group {{key}} NOT NULL,
    due_at     BIGINT NOT NULL
);
CREATE INDEX waiting_jobs_by_group ON waiting_jobs (fair_group, due_at);

-- When each periodic job was last queued, by any replica.
CREATE TABLE ticks (
    name      {{key}} PRIMARY KEY,
    ticked_at BIGINT NOT NULL
);

-- Unfinished jobs from a backup, until the next start queues them again.
CREATE TABLE restored_jobs (
    position BIGINT NOT NULL,
    queue    TEXT NOT NULL,
    envelope TEXT NOT NULL,
    due_at   BIGINT NOT NULL
);
