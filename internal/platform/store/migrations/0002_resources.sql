-- body is the resource's JSON, and version the audit event that wrote it.
CREATE TABLE resources (
    kind      {{key}} NOT NULL,
    namespace {{key}} NOT NULL,
    name      {{key}} NOT NULL,
    version   BIGINT NOT NULL,
    body      TEXT NOT NULL,
    PRIMARY KEY (kind, namespace, name)
);

-- What a resource can be listed by: its labels, its references and the terms of its kind.
CREATE TABLE resource_terms (
    kind      {{key}} NOT NULL,
    namespace {{key}} NOT NULL,
    name      {{key}} NOT NULL,
    term      {{key}} NOT NULL,
    PRIMARY KEY (kind, namespace, name, term)
)
{{sqlite}} WITHOUT ROWID
;
CREATE INDEX resource_terms_by_term ON resource_terms (term, kind, namespace, name);

CREATE TABLE audit_events (
    id          {{serial}},
    happened_at BIGINT NOT NULL,
    subject     {{key}} NOT NULL,
    source      {{key}} NOT NULL,
    verb        {{key}} NOT NULL,
    kind        {{key}} NOT NULL,
    namespace   {{key}} NOT NULL,
    name        {{key}} NOT NULL,
    outcome     {{key}} NOT NULL,
    detail      TEXT NOT NULL,
    object      TEXT NOT NULL
);
CREATE INDEX audit_events_by_namespace ON audit_events (namespace, id);
CREATE INDEX audit_events_by_name ON audit_events (name, id);
CREATE INDEX audit_events_by_subject ON audit_events (subject, id);

{{sqlite}} CREATE TRIGGER audit_events_no_update BEFORE UPDATE ON audit_events BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
{{sqlite}} CREATE TRIGGER audit_events_no_delete BEFORE DELETE ON audit_events BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
{{postgres}} CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE EXCEPTION 'the audit log is append-only'; END $$;
{{postgres}} CREATE TRIGGER audit_events_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_events FOR EACH STATEMENT EXECUTE FUNCTION refuse_audit_change();

-- hash is the SHA-256 of the token, which is itself kept nowhere.
CREATE TABLE tokens (
    id          {{key}} PRIMARY KEY,
    hash        {{key}} NOT NULL UNIQUE,
    namespace   {{key}} NOT NULL,
    account     {{key}} NOT NULL,
    account_uid {{key}} NOT NULL,
    created_by  TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    expires_at  BIGINT NOT NULL
);
CREATE INDEX tokens_by_account ON tokens (namespace, account);

-- A copy of the GitHub teams that resources name, in lower case. A row counts until expires_at.
CREATE TABLE team_members (
    login      {{key}} NOT NULL,
    team       {{key}} NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (login, team)
);
CREATE INDEX team_members_by_team ON team_members (team);
