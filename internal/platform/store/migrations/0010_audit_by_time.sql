CREATE INDEX audit_events_by_time ON audit_events (happened_at, id);
