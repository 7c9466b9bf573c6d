package apply

import (
	"context"
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Pin ties the name of a user, team or repository to its ID on GitHub, the first time that one whom a
// binding or policy names is seen. Whoever takes the name later then gets none of its rights.
func (s *Service) Pin(ctx context.Context, subject resource.Subject) error {
	if !subject.IsOnGitHub() || subject.UID == "" {
		return nil
	}
	if err := s.stored.Pin(ctx, subject); err != nil {
		return fmt.Errorf("pin the ID of %s: %w", subject, err)
	}
	return nil
}

// PinnedID returns the ID that a subject's name is tied to, or "".
func (t tables) PinnedID(ctx context.Context, subject resource.Subject) (string, error) {
	return t.stored.PinnedID(ctx, subject)
}

// unpin follows a write that may have taken a name out of the last resource that had it.
func (tx *Tx) unpin(ctx context.Context, previous resource.Object) error {
	return tx.stored.UnpinUnnamed(ctx, resource.SubjectsOf(previous))
}
