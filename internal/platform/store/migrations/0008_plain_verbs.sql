-- The tables stay as they are. See rewrites, which spells out the other names of verbs in stored rules.
SELECT 1;
