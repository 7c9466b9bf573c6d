-- People who are signed in to the pages. id is a hash of the cookie, and credential is sealed with
-- a key that follows from it, so this table alone signs nobody in.
CREATE TABLE web_sessions (
    id           {{key}} PRIMARY KEY,
    credential   {{bytes}} NOT NULL,
    -- What GitHub let the person read when they signed in: "owner/name" in lower case, one a line.
    repositories TEXT NOT NULL,
    expires_at   BIGINT NOT NULL
);
CREATE INDEX web_sessions_by_expiry ON web_sessions (expires_at);
