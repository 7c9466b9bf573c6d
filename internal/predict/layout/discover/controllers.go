package discover

import (
	"path"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
)

// placeInstance gives a root that holds a FluxInstance the cluster that the instance syncs.
func (d *discovery) placeInstance(r *root) {
	objects, _ := r.files[0].objects() // Rendering reports a file that is broken.
	at := slices.IndexFunc(objects, flux.IsInstance)
	if at < 0 || r.clusterDir != "" {
		return
	}
	if instance, _ := flux.InstanceIn(objects[at]); instance.Sync.Path != "" {
		dir := instance.Source().Dir()
		if r.clusterDir, r.Cluster = d.scan.clusterAbove(dir); r.clusterDir == "" {
			r.clusterDir = dir
		}
		r.rename(r.name)
	}
}

// newControllers describes the Flux of the cluster in a directory, from whatever installs it.
func (d *discovery) newControllers(clusterDir string) *flux.Controllers {
	controllers := flux.NewControllers(d.Settings.Flux, d.scan.tree, clusterDir)
	if d.scan.kustomizations[clusterDir] != nil {
		built := d.scan.builtFrom(clusterDir)
		for _, f := range d.scan.files {
			if built[f.name] && path.Base(f.name) == "gotk-components.yaml" {
				controllers.Read(f.text)
			}
		}
	}
	var all, own []flux.Instance
	for _, object := range d.scan.objects(flux.Configures) {
		instance, found := flux.InstanceIn(object)
		if !found {
			continue
		}
		all = append(all, instance)
		if clusterDir != "" && (isWithin(object.File, clusterDir) || isWithin(instance.Source().Dir(), clusterDir)) {
			own = append(own, instance)
		}
	}
	if len(own) == 0 && len(all) == 1 {
		own = all
	}
	for _, instance := range own {
		controllers.Install(instance)
	}
	return controllers
}
