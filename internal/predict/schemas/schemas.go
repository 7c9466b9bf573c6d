// Package schemas finds definitions of custom kinds in catalogues: directories of CRDs, or of JSON
// schemas named <group>/<kind>_<version>.json. It reads only those of the kinds that it is asked for.
package schemas

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/memo"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Library is the catalogues of one check, of which the first to have a kind wins.
// It is safe for concurrent use.
type Library struct {
	find func(wanted) (manifest.Object, error)
}

type wanted struct {
	schema.GroupVersionKind
	// namespaced is a guess, for a JSON schema, which does not say.
	namespaced bool
}

// Open returns a library that fetches each catalogue, under ctx, when it is first needed.
func Open(ctx context.Context, scope render.Scope, locations []render.Source) *Library {
	open := memo.Func(func(location render.Source) (*catalogue, error) {
		fetched, err := scope.Fetch(ctx, location)
		if err != nil {
			return nil, err
		}
		return openCatalogue(fetched)
	})
	return &Library{find: memo.Func(func(kind wanted) (crd manifest.Object, err error) {
		for _, location := range locations {
			opened, err := open(location)
			if err == nil {
				crd, err = opened.find(kind)
			}
			if err != nil {
				return crd, fmt.Errorf("the schemas in %s: %w", location, err)
			}
			if crd.Content != nil {
				break
			}
		}
		return crd, nil
	})}
}

// Definitions returns a CRD for each version of a custom kind among the objects that a catalogue has.
// The namespace is that which the deployer gives an object that names none.
func (l *Library) Definitions(objects []manifest.Object, namespace string) ([]manifest.Object, error) {
	var order []schema.GroupVersionKind
	placed := map[schema.GroupVersionKind]bool{}
	for _, object := range objects {
		kind := schema.FromAPIVersionAndKind(object.APIVersion(), object.Kind())
		if _, seen := placed[kind]; !seen && isCustom(kind) {
			order = append(order, kind)
		}
		placed[kind] = placed[kind] || object.Namespace() != "" || namespace != ""
	}
	var definitions []manifest.Object
	for _, kind := range order {
		isWide := admission.Scopes{}.IsClusterWide(admission.GroupKind(kind.GroupKind()))
		crd, err := l.find(wanted{kind, placed[kind] && !isWide})
		if err != nil {
			return nil, err
		}
		isSame := func(other manifest.Object) bool { return other.File == crd.File && other.Name() == crd.Name() }
		if crd.Content != nil && !slices.ContainsFunc(definitions, isSame) {
			definitions = append(definitions, crd)
		}
	}
	return definitions, nil
}

// isCustom spares a fetch for the usual built-in kinds. A schema never replaces one of the others.
func isCustom(kind schema.GroupVersionKind) bool {
	builtIn := strings.Fields("rbac.authorization networking storage apiextensions admissionregistration scheduling")
	return strings.Contains(kind.Group, ".") && !slices.Contains(builtIn, strings.TrimSuffix(kind.Group, ".k8s.io")) &&
		!strings.ContainsAny(kind.Group+kind.Kind+kind.Version, `/\`) && !strings.HasPrefix(kind.Group, ".")
}

type catalogue struct {
	files *tree.Tree
	dir   string
	crds  func() (map[schema.GroupKind]manifest.Object, error)
}

func openCatalogue(fetched render.Fetched) (*catalogue, error) {
	c := &catalogue{files: fetched.Files, dir: path.Clean(fetched.Dir)}
	if _, err := c.files.Stat(c.dir); err != nil {
		return nil, err
	}
	// The repository of flux-schema keeps its catalogue there, and fixtures elsewhere.
	if latest := path.Join(c.dir, "catalog", "latest"); c.files.IsDir(latest) {
		c.dir = latest
	}
	c.crds = sync.OnceValues(c.readCRDs)
	return c, nil
}

func (c *catalogue) find(kind wanted) (manifest.Object, error) {
	if c.files.IsDir(c.dir) {
		name := path.Join(c.dir, kind.Group, strings.ToLower(kind.Kind)+"_"+kind.Version+".json")
		if data, err := c.files.ReadFile(name); err == nil {
			return fromJSONSchema(name, data, kind)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return manifest.Object{}, err
		}
	}
	crds, err := c.crds()
	return crds[kind.GroupKind()], err
}

// readCRDs passes over hidden directories, JSON schemas, and whatever does not speak of a CRD.
func (c *catalogue) readCRDs() (map[schema.GroupKind]manifest.Object, error) {
	crds := map[schema.GroupKind]manifest.Object{}
	if !c.files.IsDir(c.dir) {
		return crds, c.addCRDs(c.dir, crds)
	}
	return crds, c.files.Walk(c.dir, func(name string, entry tree.Entry) error {
		switch {
		case strings.HasPrefix(entry.Name, "."):
			return fs.SkipDir
		case entry.Kind == tree.Directory, !manifest.HasExtension(name):
			return nil
		case path.Ext(name) == ".json" && strings.Contains(entry.Name, "_") && !isCRDFileName(entry.Name):
			return nil
		}
		return c.addCRDs(name, crds)
	})
}

// isCRDFileName knows <group>_<plural>.json, which is how generators name a CRD.
func isCRDFileName(name string) bool {
	group, _, _ := strings.Cut(name, "_")
	return strings.Contains(group, ".")
}

func (c *catalogue) addCRDs(name string, crds map[schema.GroupKind]manifest.Object) error {
	const group, kind = "apiextensions.k8s.io", "CustomResourceDefinition"
	data, err := c.files.ReadFile(name)
	if err == nil {
		data, err = manifest.Text(data)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if !bytes.Contains(data, []byte(group+"/v1")) || !bytes.Contains(data, []byte(kind)) {
		return nil
	}
	documents, err := manifest.Documents(name, data)
	for _, document := range documents {
		objects, _ := document.Objects(name) // A catalogue may hold an index or settings too.
		for _, object := range objects {
			if spec := manifest.Map(object.Content, "spec"); object.Is(group, kind) {
				name := manifest.String(spec, "names", "kind")
				crds[schema.GroupKind{Group: manifest.String(spec, "group"), Kind: name}] = object
			}
		}
	}
	return err
}
