// Package gitops is what the layouts of Argo CD and Flux share: the place where one declaration is
// rendered, the way to its sources, and encrypted values.
package gitops

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/standin"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Site is where one environment is rendered. Rendering fills in Environment.
type Site struct {
	layout.Environment
	Commit *Commit
	// Files records the environment's reads.
	Files *tree.Tree
	// Inventory looks up what the cluster holds.
	Inventory Inventory
	// LookedUp says that it was asked.
	LookedUp bool
	// Around is the rest of the cluster, for a chart that asks.
	Around *Surroundings
	// Unfetched, if set, is told when a source cannot be had.
	Unfetched *atomic.Bool
	// Record is that of the last chart that was rendered, if its request asked for one.
	Record *render.Record
	// Claims are the paths that the environment speaks for, whether or not it read them.
	Claims []string
	// Generated are the declarations that a generator made. One that has no trouble of its own to
	// report is no environment.
	Generated []manifest.Object
	// Possible are the directories that a generator which cannot be run may deploy as they are.
	Possible []string
	// GuessedClusters says that it generated for the local cluster, for want of the list of them all.
	GuessedClusters bool
	// ClientSide says that the declaration itself reaches the cluster by a client-side apply.
	ClientSide bool
	// Variant says which stand-ins to use. Guessed says that one was, so that the other variant is rendered too.
	Variant standin.Variant
	Guessed bool
	// Twin is the declaration's content in the other variant, if that differs.
	Twin map[string]any
}

// Inventory returns the objects of the cluster that match. With none, it may instead fail with
// ErrLater, which rendering must return so as to be tried again when more has been rendered.
type Inventory func(need Need, matches func(manifest.Object) bool, name string) ([]Held, error)

// ErrLater says that an object may yet be rendered by another environment.
var ErrLater = errors.New("waiting for another environment")

// Need orders lookups: when nothing else can be rendered, the slightest give up waiting first.
type Need int

// The needs.
const (
	// Now never waits.
	Now Need = iota
	Source
	Optional
	Required
)

// Find looks up an object by name.
func (s *Site) Find(need Need, group, kind, namespace, name string) (manifest.Object, bool, error) {
	return s.FindFunc(need, name, Named(group, kind, namespace, name))
}

// Named matches one object. A file that gives it no namespace matches any.
func Named(group, kind, namespace, name string) func(manifest.Object) bool {
	return func(o manifest.Object) bool {
		return o.Name() == name && o.Is(group, kind) && (o.Namespace() == namespace || o.Namespace() == "")
	}
}

// FindFunc looks up the object that matches, among those that go by or make something of this name.
func (s *Site) FindFunc(need Need, name string, matches func(manifest.Object) bool) (manifest.Object, bool, error) {
	held, found, err := s.FindHeld(need, name, matches)
	s.Guessed = s.Guessed || held.Twin != nil
	return held.In(s.Variant), found, err
}

// FindHeld is FindFunc for a caller that sets Guessed itself, if it comes to use a stand-in.
func (s *Site) FindHeld(need Need, name string, matches func(manifest.Object) bool) (Held, bool, error) {
	found, err := s.Inventory(need, matches, name)
	if err != nil || len(found) == 0 {
		return Held{}, false, err
	}
	if open := slices.IndexFunc(found, func(h Held) bool { return h.Open }); open >= 0 {
		found = found[open : open+1]
	}
	s.Definition, s.Inputs = s.Definition+Sum(found[0].Object), append(s.Inputs, found[0].Object)
	for _, other := range found[1:] {
		if Sum(other.Object) != Sum(found[0].Object) {
			s.Definition += Sum(other.Object)
			const format = "%s differs between %s and %s, and nothing says which this cluster has; " +
				"keep each under clusters/<name>"
			err := fmt.Errorf(format, other.Ref(), found[0].Position(), other.Position())
			return Held{}, false, layout.Because(layout.Unknowable, err)
		}
	}
	return found[0], true, nil
}

// Sum digests what an object says, less its metadata.
func Sum(object manifest.Object) string {
	content := object.Content
	said := []any{content["spec"], content["data"], content["stringData"]}
	encoded, _ := json.Marshal(said) // JSON values always encode.
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}

// KubeVersion is that of the environment's cluster.
func (s *Site) KubeVersion() string { return s.Commit.Cluster(s.Cluster).KubeVersion }

// maxRemarks is how many warnings, and how many notes, are worth reading of one environment.
const maxRemarks = 200

// Warn adds a warning that points at the declaration, once.
func (s *Site) Warn(warning finding.Finding) {
	if warning.File == "" {
		warning.File = s.File
	}
	blocks := warning.Result == finding.Error || warning.Result == finding.Deny
	if (blocks || len(s.Warnings) < maxRemarks) && !slices.Contains(s.Warnings, warning) {
		s.Warnings = append(s.Warnings, warning)
	}
}

// Note adds a note, once.
func (s *Site) Note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); len(s.Notes) < maxRemarks && !slices.Contains(s.Notes, note) {
		s.Notes = append(s.Notes, note)
	}
}

// ServiceAccount returns the user that an account sends requests as.
func ServiceAccount(namespace, name string) admission.User {
	return admission.User{Name: "system:serviceaccount:" + namespace + ":" + name}
}

// Mark sets labels or annotations, as field says, on an object.
func Mark(object manifest.Object, field string, pairs map[string]string) {
	for key, value := range pairs {
		manifest.Set(object.Content, value, "metadata", field, key)
	}
}

// MakeNamespace puts first the Namespace that a deployer creates, unless the objects hold it.
// One that is not managed is left as it is where it exists.
func (s *Site) MakeNamespace(name string, managed bool, labels, annotations map[string]string) {
	declared := slices.ContainsFunc(s.Objects, func(o manifest.Object) bool {
		return o.Is("", "Namespace") && o.Name() == name
	})
	builtIn := slices.Contains([]string{"default", "kube-system", "kube-public", "kube-node-lease"}, name)
	if name == "" || declared || builtIn && !managed {
		return
	}
	namespace := manifest.Object{Content: map[string]any{
		"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name},
	}}
	Mark(namespace, "labels", labels)
	Mark(namespace, "annotations", annotations)
	s.Objects, s.MakesNamespace = slices.Insert(s.Objects, 0, namespace), !managed
}
