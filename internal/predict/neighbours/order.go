package neighbours

import (
	"cmp"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
	"github.com/signalbox-dev/signalbox/internal/predict/memo"
)

// graph knows which environments wait for which.
type graph struct {
	parents map[*member]*member
	// declared has each environment by its declaration; under no cluster too, for those that deploy to another.
	declared map[place]*member
	// named has a declaration of each name, and hasBase says that some environment was there before.
	named   map[place]admission.Key
	hasBase bool
	// awaited returns all that come before an environment: true for those that are ready by then, and
	// false for those that have only declared it.
	awaited func(*member) (map[*member]bool, error)
}

func newGraph(members []*member) graph {
	g := graph{parents: map[*member]*member{}, declared: map[place]*member{}, named: map[place]admission.Key{}}
	byKey := map[string]*member{}
	for _, m := range members {
		environment := cmp.Or(m.Head, m.Base)
		byKey[environment.Key], g.hasBase = m, g.hasBase || m.Base != nil
		if key := environment.Deployer.DeclarationKey(); m.Head != nil && !dependsOnNamesake(environment.Deployer) {
			g.named[place{m.pool, admission.Key{Name: key.Name}}] = key
		}
		for _, cluster := range []string{m.cluster, anyCluster} {
			at := place{pool{cluster, m.installation}, environment.Deployer.DeclarationKey()}
			if known := g.declared[at]; at.Name != "" && (known == nil || known.Head == nil) {
				g.declared[at] = m
			}
		}
	}
	for _, m := range members {
		if parents := cmp.Or(m.Head, m.Base).Parents; len(parents) > 0 && byKey[parents[0]] != nil && byKey[parents[0]] != m {
			g.parents[m] = byKey[parents[0]]
		}
	}
	for _, m := range members {
		m.isOrphaned = m.isOrphaned || m.Head == nil && !g.deletesDeclaration(m, len(members))
	}
	g.awaited = memo.Func(func(m *member) (map[*member]bool, error) { return g.walk(m), nil })
	return g
}

const anyCluster = "/"

// dependsOnNamesake holds for a declaration that cannot be what its own dependsOn means.
func dependsOnNamesake(settings deployer.Settings) bool {
	name := settings.DeclarationKey().Name
	return slices.ContainsFunc(settings.DependsOn(), func(key admission.Key) bool { return key.Name == name })
}

// deletesDeclaration reports whether a removed environment's declaration leaves the cluster. One that no
// environment sends is taken to be deleted by whoever applied it.
func (g graph) deletesDeclaration(m *member, depth int) bool {
	parent := g.parents[m]
	if parent == nil || parent.Base == nil || parent.Base.Deployer.Tool == "" || depth == 0 {
		return true
	}
	declaration := manifest.Object{Content: m.Base.Deployer.Declaration, File: m.Base.File}
	return ReleaseOf(parent.Base).Prunes(ReleaseOf(parent.Head), declaration) &&
		(parent.Head != nil || g.deletesDeclaration(parent, depth-1))
}

func (g graph) target(of *member, key admission.Key) *member {
	return cmp.Or(g.declared[place{of.pool, key}], g.declared[place{pool{anyCluster, of.installation}, key}])
}

func (g graph) dependencies(m *member) []*member {
	if m.Head == nil {
		return nil
	}
	var targets []*member
	for _, key := range m.Head.Deployer.DependsOn() {
		if target := g.target(m, key); target != nil && target.Head != nil {
			targets = append(targets, target)
		}
	}
	return targets
}

func (g graph) walk(from *member) map[*member]bool {
	reached := map[*member]bool{}
	for queue := []*member{from}; len(queue) > 0; queue = queue[1:] {
		for _, next := range g.dependencies(queue[0]) {
			if _, seen := reached[next]; !seen {
				queue = append(queue, next)
			}
			reached[next] = true
		}
		if parent := g.parents[queue[0]]; parent != nil {
			if _, seen := reached[parent]; !seen {
				reached[parent], queue = false, append(queue, parent)
			}
		}
	}
	return reached
}

// order says when another environment is synced, as seen from one.
func (g graph) order(from, other *member) admission.Order {
	if other.Head == nil {
		return ""
	}
	ours, _ := g.awaited(from)
	theirs, _ := g.awaited(other)
	isReady, waitsForUs := theirs[from]
	switch _, weWait := ours[other]; {
	case ours[other]:
		return admission.Earlier
	case !waitsForUs || weWait:
		return ""
	case isReady:
		return admission.Later
	}
	return admission.Child
}

// cycle names a way by which an environment waits for itself, or is nil.
func (g graph) cycle(from *member) []string {
	// A Kustomization that waits for its objects does so for those that it declares.
	closes := func(m *member) bool {
		return m == from || m == g.parents[from] && m.Head.Deployer.Waits()
	}
	way := map[*member]*member{}
	for queue := []*member{from}; len(queue) > 0; queue = queue[1:] {
		for _, next := range g.dependencies(queue[0]) {
			if closes(next) {
				names := []string{next.name}
				for m := queue[0]; m != nil; m = way[m] {
					names = append(names, m.name)
				}
				slices.Reverse(names)
				return names
			}
			if way[next] == nil {
				way[next], queue = queue[0], append(queue, next)
			}
		}
	}
	return nil
}

func (m *member) isSuspended() bool {
	return manifest.Field(m.Head.Deployer.Declaration, "spec", "suspend") == true
}

// absent returns the targets of an environment's dependsOn that no environment is, or that never get ready.
func (x *Index) absent(m *member, bundle Bundle) []deployer.Absence {
	var absent []deployer.Absence
	for _, key := range m.Head.Deployer.DependsOn() {
		target, sent := x.target(m, key), x.holders[place{m.pool, key}]
		isAdded := x.hasBase && (m.Base == nil || !slices.Contains(m.Base.Deployer.DependsOn(), key))
		switch {
		case target != nil && x.hasBase && target.Base == nil && target.isSuspended() && !m.isSuspended():
			absent = append(absent, deployer.Absence{Key: key, Why: "is new and suspended"})
		case target != nil && (target.Head != nil || target.isOrphaned), sent != nil && len(sent.kept) > 0:
		case target != nil:
			absent = append(absent, deployer.Absence{Key: key, Why: "this change removes"})
		case bundle.listing.Names(key):
		case isAdded && x.named[place{m.pool, admission.Key{Name: key.Name}}].Name != "":
			// Only by a slip would a change name what the repository has, in another namespace or of another kind.
			meant := x.named[place{m.pool, admission.Key{Name: key.Name}}]
			absent = append(absent, deployer.Absence{Key: key, Why: "is not the " + meant.String() + " of this repository"})
		case bundle.listing.IsComplete(key.GroupKind) && !x.partial[m.pool]:
			absent = append(absent, deployer.Absence{Key: key, Why: "neither the snapshot nor this repository has"})
		default:
			absent = append(absent, deployer.Absence{Key: key})
		}
	}
	return absent
}
