package lookup_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request/requesttest"
)

var object = requesttest.Object

func TestWhatAViewHolds(t *testing.T) {
	data := func(name, value string) string { return object("v1 ConfigMap", name, "data: {a: "+value+"}") }
	view := requesttest.View(t, data("kept", "bundled")+data("replaced", "bundled")+data("deleted", "bundled"))
	before := view.Clone()
	for _, deployed := range requesttest.Parse(t, data("replaced", "deployed")+data("added", "deployed")) {
		view.Put(lookup.NewEntry(view.Kinds, deployed, "default"))
	}
	view.Delete(admission.Key{GroupKind: admission.ConfigMapKind, Namespace: "shop", Name: "deleted"})
	for want, entries := range map[string][]*lookup.Entry{
		"added=deployed kept=bundled replaced=deployed":                view.In(admission.ConfigMapKind, "shop"),
		"added=deployed deleted=bundled kept=bundled replaced=bundled": view.Parameters(admission.ConfigMapKind),
		"deleted=bundled kept=bundled replaced=bundled":                before.All(admission.ConfigMapKind),
		"": view.In(admission.ConfigMapKind, "other"),
	} {
		var held []string
		for _, entry := range entries {
			held = append(held, entry.Name+"="+manifest.String(entry.Content(), "data", "a"))
		}
		if got := strings.Join(slices.Sorted(slices.Values(held)), " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestANamespaceLosesOnlyTheLabelsThatWereDeployed(t *testing.T) {
	labelled := func(labels string) string { return object("v1 Namespace", "shop, labels: {"+labels+"}", "") }
	view := requesttest.View(t, labelled("ours: a, theirs: b"))
	for _, deployed := range requesttest.Parse(t, labelled("ours: a")+labelled("new: c")) {
		view.Put(lookup.NewEntry(view.Kinds, deployed, "default"))
	}
	want := map[string]string{"theirs": "b", "new": "c", "kubernetes.io/metadata.name": "shop"}
	if got := view.Namespace("shop").Labels; !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestAPolicyIsNeverShownASecret(t *testing.T) {
	view := requesttest.View(t, object("v1 Secret", "a", ""))
	view.Put(lookup.NewEntry(view.Kinds, requesttest.Parse(t, object("v1 Secret", "a", ""))[0], "default"))
	var unknown *lookup.UnknownError
	if _, err := view.Get(schema.GroupKind{Kind: "Secret"}, "shop", "a"); !errors.As(err, &unknown) {
		t.Errorf("got %v", err)
	}
}
