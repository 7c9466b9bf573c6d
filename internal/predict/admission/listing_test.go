package admission_test

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

func TestASnapshotWithNoListingIsKnownByItsFirstLine(t *testing.T) {
	const heading, body = admission.SnapshotHeading + `"v1.34.3".`, "---\n{apiVersion: v1, kind: Namespace, metadata: {name: a}}"
	for text, want := range map[string]bool{
		heading + "\n" + body: true, "\ufeff" + heading + "\r\n" + body: true, body: false, body + "\n" + heading: false,
	} {
		objects, err := manifest.Parse("snapshot.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		listing := admission.ListingOf(admission.SelectForBundle(admission.WithListing([]byte(text), objects)))
		// It has only some of the accounts.
		if listing.IsComplete(admission.NamespaceKind) != want || listing.IsComplete(admission.ServiceAccountKind) {
			t.Errorf("%q gives %+v", text, listing)
		}
	}
}
