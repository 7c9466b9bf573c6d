package discover

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/standin"
)

// inventory has the rendered objects that declarations can refer to.
type inventory struct {
	byName map[string][]held
	// files are those that they came from.
	files   map[string]bool
	forFlux []manifest.Object
}

// held is an object, and the unit that puts it on a cluster.
type held struct {
	gitops.Held
	by *unit
}

func newInventory() inventory {
	return inventory{byName: map[string][]held{}, files: map[string]bool{}}
}

// placed returns one of the unit's objects in the namespace that it ends up in, where that is known.
func (u *unit) placed(object manifest.Object) manifest.Object {
	if object.Namespace() == "" && u.Namespace != "" {
		object = object.Clone()
		manifest.Set(object.Content, u.Namespace, "metadata", "namespace")
	}
	return object
}

func (i *inventory) add(u *unit, sent gitops.Held) {
	sent = sent.Filled()
	object := sent.Object
	if flux.Configures(object) {
		i.forFlux = append(i.forFlux, object)
	} else if !isData(object) {
		return
	}
	sent.Object = u.placed(object)
	i.files[object.File] = true
	i.byName[object.Name()] = append(i.byName[object.Name()], held{sent, u})
	if twin := sent.In(standin.Second).Name(); twin != object.Name() {
		i.byName[twin] = append(i.byName[twin], held{sent, u})
	}
	if stem := flux.WithoutHash(object.Name()); stem != object.Name() {
		i.byName[stem] = append(i.byName[stem], held{sent, u})
	}
	if object.Kind() == flux.InputProvider {
		i.byName[flux.InputProvider] = append(i.byName[flux.InputProvider], held{sent, u})
	}
	for _, artifact := range manifest.Maps(object.Content, "spec", "artifacts") {
		if name := manifest.String(artifact, "name"); name != object.Name() {
			i.byName[name] = append(i.byName[name], held{sent, u})
		}
	}
}

// lookUp implements deployer.Inventory. It takes what the unit's own scope has rendered; failing
// that it waits, and then takes what is nearest in the repository, but never another cluster's.
func (d *discovery) lookUp(
	u *unit, variant standin.Variant, need gitops.Need, matches func(manifest.Object) bool, name string,
) ([]gitops.Held, error) {
	d.selection.ask(layout.Want{Kind: layout.AnyKind, Name: name})
	for _, seed := range u.root.seeds {
		if u.buildsRoot && matches(seed.Object) {
			return []gitops.Held{seed}, nil
		}
	}
	own := nearest{dir: path.Dir(u.File)}
	others := nearest{dir: u.root.Path, cluster: u.Cluster}
	for _, candidate := range d.inventory.byName[name] {
		switch other := candidate.by.root; {
		case !matches(candidate.In(variant)):
		case other.scope == u.root.scope:
			own.offer(candidate.Held, path.Dir(candidate.File))
		case other.clusterDir == "" || u.root.clusterDir == "":
			others.offer(candidate.Held, other.Path)
		}
	}
	if len(own.byName) > 0 {
		return own.objects(), nil
	}
	if need > u.gaveUp {
		u.waitsFor = need
		return nil, gitops.ErrLater
	}
	for _, f := range d.scan.mentioning(name) {
		if d.inventory.files[f.name] {
			continue
		}
		clusterDir, _ := d.scan.clusterAbove(path.Dir(f.name))
		if clusterDir != "" && u.root.clusterDir != "" && !isWithin(u.root.clusterDir, clusterDir) {
			continue
		}
		objects, _ := f.objects() // A file that is broken is reported where it is rendered.
		for _, object := range objects {
			if made := (gitops.Held{Object: object}).Filled(); made.Maker != "" && matches(made.Object) {
				others.offer(made, path.Dir(f.name))
			} else if matches(object) {
				others.offer(gitops.Written(object), path.Dir(f.name))
			}
		}
	}
	return others.objects(), nil
}

// nearest keeps, of the objects of each name, those whose directories have the most in common with one.
// Any that lies under the cluster's name is nearer than all others.
type nearest struct {
	dir, cluster string
	byName       map[string]ranked
}

type ranked struct {
	shared  int
	objects []gitops.Held
}

func (n *nearest) offer(object gitops.Held, dir string) {
	ours, theirs := strings.Split(n.dir, "/"), strings.Split(dir, "/")
	shared := 0
	for shared < min(len(ours), len(theirs)) && ours[shared] == theirs[shared] {
		shared++
	}
	if slices.Contains(theirs, n.cluster) {
		shared += len(ours) + 1
	}
	if n.byName == nil {
		n.byName = map[string]ranked{}
	}
	switch best := n.byName[object.Name()]; {
	case shared > best.shared:
		n.byName[object.Name()] = ranked{shared, []gitops.Held{object}}
	case shared == best.shared:
		n.byName[object.Name()] = ranked{shared, append(best.objects, object)}
	}
}

func (n *nearest) objects() []gitops.Held {
	var all []gitops.Held
	for _, name := range slices.Sorted(maps.Keys(n.byName)) {
		all = append(all, n.byName[name].objects...)
	}
	return all
}
