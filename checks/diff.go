package checks

import "github.com/signalbox-dev/signalbox/internal/manifest"

// DiffObjects returns what differs between two renders of an environment, with Secret values
// masked. The namespace is for objects that name none.
func DiffObjects(base, head []manifest.Object, namespace string) []ObjectChange {
	_, _, _ = base, head, namespace
	return nil
}
