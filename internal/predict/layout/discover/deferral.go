package discover

import (
	"cmp"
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

// standIn gives the units of an outline all that is known of them without rendering, so that they take
// their names, their files and their place in the order of their cluster.
func (d *discovery) standIn(o *outline) {
	u := o.unit
	u.Deferred, u.Inferred = true, u.parent == nil && !u.root.listed
	u.Definition = fmt.Sprintf("%x", sha256.Sum256(append(o.declared, d.commonSettings()...)))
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
func (d *discovery) sumCommonSettings() []byte {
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
	return hash.Sum(nil)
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
	o := &outline{unit: &unit{}, reaches: []*reach{r}, names: []string{request.ReleaseName}}
	for _, layer := range request.Values {
		o.inline = append(append(o.inline, layer.Data...), '\n')
	}
	o.unit.Key, o.declared = environment.Name, append([]byte(request.Namespace+"\n"), o.inline...)
	isTouched := slices.ContainsFunc(environment.Reads, func(read tree.Read) bool {
		return read.Aspect == tree.ReadContent && s.touches(read.Path)
	})
	if r.unclear || isTouched || !s.spares(o) {
		return false
	}
	environment.Deferred, environment.Definition = true, fmt.Sprintf("%x", sha256.Sum256(o.declared))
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
			for _, lookup := range u.Around.Lookups {
				d.selection.ask(layout.Want{Kind: cmp.Or(lookup.Kind, layout.AnyKind), Namespace: lookup.Namespace})
			}
		}
	}
}

// writtenSecrets returns the Secrets among the files, for environments that are not rendered.
func (d *discovery) writtenSecrets() []manifest.Object {
	var secrets []manifest.Object
	for _, f := range d.scan.files {
		if d.selection.isWorthwhile() && f.mayBeInput && hasWord(f.text, "Secret") && !containsAny(f.text, "openAPIV3Schema") {
			objects, _ := f.objects() // A file that is broken is reported where it is rendered.
			secrets = append(secrets, objects...)
		}
	}
	return slices.DeleteFunc(secrets, func(o manifest.Object) bool { return o.Kind() != "Secret" })
}
