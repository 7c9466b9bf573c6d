package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// PinnedID returns GitHub's ID of whom a subject's name stood for at its first use, or "".
func (r Resources) PinnedID(ctx context.Context, subject resource.Subject) (id string, err error) {
	err = r.q.QueryRow(ctx, `SELECT github_id FROM pinned_ids WHERE term = $1`, keyText(subject.Term())).Scan(&id)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return id, err
}

// Pin ties a subject's name to its UID, if a resource names the subject and the name is not tied yet.
// Otherwise it only reads.
func (r Resources) Pin(ctx context.Context, subject resource.Subject) error {
	if pinned, err := r.PinnedID(ctx, subject); pinned != "" || err != nil {
		return err
	}
	if named, err := r.Any(ctx, subject.Term()); !named || err != nil {
		return err
	}
	return r.insertNew(ctx, `pinned_ids (term, github_id)`, [][]any{{keyText(subject.Term()), keyText(subject.UID)}})
}

// UnpinUnnamed frees the names of those subjects that no resource names any longer.
func (r Resources) UnpinUnnamed(ctx context.Context, subjects []resource.SubjectRef) error {
	const unpin = `DELETE FROM pinned_ids WHERE term = $1 AND NOT EXISTS (SELECT 1 FROM resource_terms WHERE term = $1)`
	for _, subject := range subjects {
		if _, err := r.q.Exec(ctx, unpin, keyText(subject.Term())); err != nil {
			return err
		}
	}
	return nil
}
