package predict

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

// pair is one environment after and before; it is absent from at most one side.
type pair struct {
	head, base *layout.Environment
}

func (c pair) environment() layout.Environment { return *cmp.Or(c.head, c.base) }

// touched pairs the environments of two commits and keeps, by name, those that the change touches.
func (r *run) touched(head, base layout.Found) []pair {
	pairs := r.withoutArtefacts(pairUp(head, base))
	r.indexAll(pairs)
	pairs = slices.DeleteFunc(pairs, func(c pair) bool {
		return r.ignores(c.environment()) || c.head != nil && !r.touches(c)
	})
	for _, c := range pairs {
		r.excuseBrokenBystander(c)
		c.settleByBase(r.Before != nil)
		c.weighPlaceholders()
		r.weighSetup(c)
	}
	slices.SortStableFunc(pairs, func(a, b pair) int {
		return cmp.Compare(cmp.Or(a.head, a.base).Name, cmp.Or(b.head, b.base).Name)
	})
	return pairs
}

func (r *run) touches(c pair) bool {
	if r.edits(c) {
		return true
	}
	// One that lacks the same path on both sides has nothing to deploy, whatever changes around it.
	isDead := layout.CauseOf(c.head.Err) == layout.Missing && fmt.Sprint(c.head.Err) == fmt.Sprint(c.base.Err)
	return !isDead && (!c.sameOutput() || r.index.Affects(c.head))
}

// edits reports whether the change alters an environment's own files or declaration.
func (r *run) edits(c pair) bool {
	return c.base == nil || r.After.Digest(c.head.Reads) != r.Before.Digest(c.head.Reads) ||
		c.head.Definition != c.base.Definition || !c.sameRemarks()
}

// sameRemarks reports whether rendering had the same to say, wherever the causes have moved to.
func (c pair) sameRemarks() bool {
	return slices.EqualFunc(c.head.Warnings, c.base.Warnings, finding.Finding.Repeats) &&
		slices.EqualFunc(c.head.Objections, c.base.Objections, finding.Finding.Repeats)
}

// sameOutput reports whether the deployer would send the same requests to the same cluster.
func (c pair) sameOutput() bool {
	head, base := c.head, c.base
	// Definition stands for the declaration, and reads for the chart.
	settings, former := head.Deployer, base.Deployer
	settings.Declaration, settings.Helm.Digest = former.Declaration, former.Helm.Digest
	return c.sameRender() && reflect.DeepEqual(settings, former) && reflect.DeepEqual(head.User, base.User) &&
		slices.EqualFunc(head.Neighbours, base.Neighbours, manifest.SameContent)
}

func (c pair) sameRender() bool {
	head, base := c.head, c.base
	return head.Cluster == base.Cluster && head.Namespace == base.Namespace &&
		fmt.Sprint(head.Err) == fmt.Sprint(base.Err) && slices.EqualFunc(head.Objects, base.Objects, manifest.SameContent)
}

// previous returns what the head's cluster holds of the environment, with namespaces of its own
// where the environment has moved to another.
func (c pair) previous() []manifest.Object {
	if c.base == nil || c.base.Err != nil || c.base.Cluster != c.head.Cluster {
		return nil
	}
	if c.base.Namespace == c.head.Namespace {
		return c.base.Objects
	}
	objects := slices.Clone(c.base.Objects)
	for i, object := range objects {
		if object.Namespace() == "" {
			objects[i] = object.Clone()
			manifest.Set(objects[i].Content, cmp.Or(c.base.Namespace, "default"), "metadata", "namespace")
		}
	}
	return objects
}

// clustersOf names the clusters that the changes were put to.
func clustersOf(pairs []pair) []string {
	var names []string
	for _, c := range pairs {
		if c.head != nil && !slices.Contains(names, c.head.Cluster) {
			names = append(names, c.head.Cluster)
		}
	}
	return names
}

func notesOn(pairs []pair) []string {
	var notes []string
	for _, c := range pairs {
		if c.head != nil {
			notes = append(notes, c.head.Notes...)
		}
		if c.head != nil && c.head.Err == nil && c.base != nil && c.base.Err != nil {
			const format = "%s does not render on the base commit, so its objects were judged as new and not as updates."
			notes = append(notes, fmt.Sprintf(format, c.head.Name))
		}
	}
	return notes
}

// unique keeps the first of each note.
func unique(notes []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(notes, func(note string) bool {
		repeated := seen[note]
		seen[note] = true
		return repeated
	})
}

// readsOf returns what the pairs, and the neighbours that they consulted, were rendered from.
func (r *run) readsOf(pairs []pair) tree.Reads {
	pairs = slices.Clone(pairs)
	for other := range r.consulted.Range {
		pairs = append(pairs, other.(pair))
	}
	files, recorder := tree.Of(nil).Record()
	for _, c := range pairs {
		for _, side := range []*layout.Environment{c.head, c.base} {
			if side != nil {
				files.Replay(side.Reads)
			}
		}
	}
	return recorder.Reads()
}
