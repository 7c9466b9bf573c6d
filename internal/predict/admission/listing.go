package admission

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// listingLabel marks the ConfigMap in which a snapshot says what it listed. Unlike a comment or a
// name, a label survives Kustomize.
const listingLabel = "signalbox.dev/snapshot"

// SnapshotHeading starts the first line of a snapshot.
const SnapshotHeading = "# The standing objects of a cluster that runs Kubernetes "

// Listing is what a snapshot says of itself. The zero value knows nothing to be absent.
type Listing struct {
	// complete has the kinds of which the snapshot holds or names every object.
	complete map[string]bool
	// names has the objects that exist, though the snapshot does not hold them.
	names map[string]bool
	// groups are the API groups that are served with no CRD.
	groups map[string]bool
	// onlyNamed has the kinds of which it names an object that it does not hold.
	onlyNamed func() map[string]bool
}

// ListingObject returns the object that stands for a listing in a bundle.
func ListingObject(complete []GroupKind, names []Key, aggregatedGroups []string) manifest.Object {
	var kinds, named []string
	for _, kind := range complete {
		kinds = append(kinds, kind.String())
	}
	for _, key := range names {
		named = append(named, listed(key))
	}
	lines := func(items []string) string { return strings.Join(slices.Sorted(slices.Values(items)), "\n") }
	return manifest.Object{Content: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap",
		"metadata": map[string]any{"name": "signalbox-snapshot", "labels": map[string]any{listingLabel: "1"}},
		"data":     map[string]any{"kinds": lines(kinds), "names": lines(named), "aggregated": lines(aggregatedGroups)},
	}}
}

func listed(key Key) string { return key.GroupKind.String() + "/" + key.Namespace + "/" + key.Name }

// IsListing reports whether an object is a snapshot's listing.
func IsListing(object manifest.Object) bool {
	return KindOf(object) == ConfigMapKind && manifest.String(object.Content, "metadata", "labels", listingLabel) != ""
}

// WithListing adds to the objects of a file the listing that its first line implies: a snapshot that
// has none is complete for the kinds that admission looks up.
func WithListing(file []byte, objects []manifest.Object) []manifest.Object {
	isSnapshot := bytes.HasPrefix(bytes.TrimPrefix(file, []byte("\ufeff")), []byte(SnapshotHeading))
	if !isSnapshot || len(objects) == 0 || slices.ContainsFunc(objects, IsListing) {
		return objects
	}
	listing := ListingObject(LookedUpKinds(), nil, nil)
	listing.File = objects[0].File
	return append(objects, listing)
}

// ListingOf reads the listings among a bundle's objects.
func ListingOf(objects []manifest.Object) Listing {
	l := Listing{complete: map[string]bool{}, names: map[string]bool{}, groups: map[string]bool{}}
	for _, object := range objects {
		if !IsListing(object) {
			continue
		}
		for field, set := range map[string]map[string]bool{"kinds": l.complete, "names": l.names, "aggregated": l.groups} {
			for line := range strings.Lines(manifest.String(object.Content, "data", field)) {
				set[strings.TrimSpace(line)] = true
			}
		}
	}
	l.onlyNamed = sync.OnceValue(func() map[string]bool {
		left, kinds := maps.Clone(l.names), map[string]bool{}
		for _, object := range objects {
			delete(left, listed(Key{KindOf(object), object.Namespace(), object.Name()}))
		}
		for name := range left {
			group, rest, _ := strings.Cut(name, "/")
			kind, _, _ := strings.Cut(rest, "/")
			kinds[GroupKind{group, kind}.String()] = true
		}
		return kinds
	})
	return l
}

// HoldsAll reports whether the snapshot holds every object of a kind.
func (l Listing) HoldsAll(kind GroupKind) bool {
	return l.IsComplete(kind) && !l.onlyNamed()[kind.String()]
}

// IsComplete reports whether the snapshot holds or names every object of a kind.
func (l Listing) IsComplete(kind GroupKind) bool { return l.complete[kind.String()] }

// Names reports whether the snapshot says that an object exists, without holding it.
func (l Listing) Names(key Key) bool { return len(l.names) > 0 && l.names[listed(key)] }

// Aggregates reports whether the cluster may serve an API group with no CRD.
func (l Listing) Aggregates(group string) bool {
	// A snapshot with no listing of its own does not say, so the usual ones are known by name.
	return l.groups[group] || strings.HasSuffix(group, ".openshift.io") || group == "projectcalico.org"
}
