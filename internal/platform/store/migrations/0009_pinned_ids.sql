-- Whom a name on GitHub stood for when it was first used. term is the subject's index term, and a
-- row lasts while a resource has that term. See rewrites too, which has workflows say their refs.
CREATE TABLE pinned_ids (
    term      {{key}} PRIMARY KEY,
    github_id {{key}} NOT NULL
);

-- Empty until the team is next read.
ALTER TABLE team_members ADD COLUMN github_id {{key}} NOT NULL DEFAULT '';
