-- The newest audit of each cluster, as JSON of the given version. The owner is in lower case.
CREATE TABLE cluster_audits (
    owner   {{key}} NOT NULL,
    cluster {{key}} NOT NULL,
    version BIGINT NOT NULL,
    audit   {{bytes}} NOT NULL,
    PRIMARY KEY (owner, cluster)
);
