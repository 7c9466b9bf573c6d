package discover

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/argocd"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/standin"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// defers leaves a unit, and all that it declares, unrendered if the selection can spare them.
func (d *discovery) defers(u *unit) bool {
	s := d.selection
	if !s.isWorthwhile() {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	o := d.outline(s.surveyor, u)
	if o == nil || !s.spares(o) {
		return false
	}
	d.standIn(o)
	return true
}

// rendering is all that a unit's render depends on, if it looks nothing up.
type rendering struct {
	files               *tree.Tree
	anchor, key, around string
	declaration         [sha256.Size]byte
}

// renderOnce spares a discovery that is done again the units that an earlier one has rendered.
func (d *discovery) renderOnce(ctx context.Context, u *unit) gitops.Site {
	if !d.selection.isWorthwhile() || u.twin != nil {
		return d.renderVariant(ctx, u, standin.First)
	}
	declaration, _ := json.Marshal([]any{u.object, u.start.Parents, u.start.Cluster}) // JSON values always encode.
	key := rendering{files: d.Files, anchor: u.root.anchor, key: u.Key, declaration: sha256.Sum256(declaration)}
	if u.around != nil {
		key.around = fmt.Sprint(u.around.Partial, u.around.APIs)
	}
	kept, isKept := d.selection.sites.Load(key)
	if !isKept {
		site := d.renderVariant(ctx, u, standin.First)
		if site.LookedUp || site.Guessed || len(site.Around.Lookups) > 0 || ctx.Err() != nil {
			return site
		}
		d.selection.sites.Store(key, site)
		kept = site
	}
	site := kept.(gitops.Site)
	site.Warnings, site.Objections = slices.Clone(site.Warnings), slices.Clone(site.Objections)
	site.Notes, site.ValuesFiles = slices.Clip(site.Notes), slices.Clip(site.ValuesFiles)
	return site
}

// standIn gives the units of an outline all that is known of them without rendering, so that they take
// their names, their files and their place in the order of their cluster.
func (d *discovery) standIn(o *outline) {
	u := o.unit
	u.Deferred, u.Inferred = true, u.parent == nil && !u.root.listed
	u.Definition = o.sum + d.commonSettings()
	switch {
	case argocd.IsApplication(u.object):
		u.Deployer = deployer.Settings{Tool: deployer.ArgoCD, Declaration: u.object.Content}
	case flux.IsKustomization(u.object):
		u.Deployer = deployer.Settings{Tool: deployer.Kustomization, Declaration: u.object.Content}
	case flux.IsHelmRelease(u.object):
		u.Deployer = deployer.Settings{Tool: deployer.HelmRelease, Declaration: u.object.Content}
	}
	for _, r := range o.reaches {
		if u.Claims = append(u.Claims, r.anchors...); u.parent != nil {
			u.Claims = append(u.Claims, r.paths[0])
		}
	}
	for _, child := range o.children {
		d.standIn(child)
		u.outlined = append(u.outlined, child.unit)
	}
}

// sumCommonSettings digests what every render takes from the repository as a whole. If the two commits
// differ in it, so do all their deferred environments, which are then rendered.
func (d *discovery) sumCommonSettings() string {
	hash := sha256.New()
	encoder := json.NewEncoder(hash)
	isInstance := func(o manifest.Object) bool {
		_, found := flux.InstanceIn(o)
		return found
	}
	objects := slices.Concat(d.scan.objects(argocd.Configures), d.scan.argoSettings(), d.scan.objects(isInstance))
	for _, object := range objects {
		_ = encoder.Encode(object.Content) // JSON values always encode.
	}
	namespaces := map[string]bool{}
	for _, application := range d.scan.objects(argocd.IsApplication) {
		namespaces[application.Namespace()] = true
	}
	signs := map[string]bool{}
	for _, sign := range slices.Concat(d.Deployers().ArgoCD, d.Deployers().Flux) {
		signs[fmt.Sprint(sign)] = true
	}
	_ = encoder.Encode([]any{namespaces, signs})
	return string(hash.Sum(nil))
}

// defersRelease implements layout.Repository's Defers.
func (d *discovery) defersRelease(environment *layout.Environment, request render.HelmRequest) bool {
	s := d.selection
	if !s.isWorthwhile() || request.Chart.RepoURL != "" {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.surveyor.of(surveyed{path: request.Chart.Dir(), isChart: true})
	o := &outline{unit: &unit{}, reaches: []*reach{r}, wording: &wording{names: []string{request.ReleaseName}}}
	for _, layer := range request.Values {
		o.inline = append(append(o.inline, layer.Data...), '\n')
	}
	o.unit.Key, o.declared = environment.Name, append([]byte(request.Namespace+"\n"), o.inline...)
	o.sum = fmt.Sprintf("%x", sha256.Sum256(o.declared))
	isTouched := slices.ContainsFunc(environment.Reads, func(read tree.Read) bool {
		return read.Aspect == tree.ReadContent && s.touches(read.Path)
	})
	if r.unclear || isTouched || !s.spares(o) {
		return false
	}
	environment.Deferred, environment.Definition = true, o.sum
	environment.Reads = nil
	for _, name := range slices.Concat(environment.ValuesFiles, r.anchors) {
		d.claims.add(name, claim{sound: true})
	}
	return true
}

// noteQuestions tells the selection what the charts that were rendered asked about their cluster.
func (d *discovery) noteQuestions() {
	for _, r := range d.roots {
		for _, u := range r.units {
			if u.Around == nil {
				continue
			}
			if u.Around.AskedAPIs.Load() {
				d.selection.ask(layout.Want{Kind: admission.DefinitionKind.Kind})
			}
			if u.Around.AskedAPIs.Load() && d.scan.mayBeForOpenShift() {
				d.selection.ask(layout.Want{Kind: layout.AnyKind, Text: openShiftMark})
			}
			for _, lookup := range u.Around.Lookups {
				d.selection.ask(layout.Want{Kind: cmp.Or(lookup.Kind, layout.AnyKind), Namespace: lookup.Namespace})
			}
		}
	}
}

// writtenSecrets returns the Secrets among the files, for environments that are not rendered.
func (d *discovery) writtenSecrets() []manifest.Object {
	if !d.selection.isWorthwhile() {
		return nil
	}
	var secrets []manifest.Object
	for _, f := range d.scan.files {
		if f.mayBeInput && hasWord(f.text, "Secret") && !containsAny(f.text, "openAPIV3Schema") {
			objects, _ := f.objects() // A file that is broken is reported where it is rendered.
			secrets = append(secrets, objects...)
		}
	}
	return slices.DeleteFunc(secrets, func(o manifest.Object) bool { return o.Kind() != "Secret" })
}
