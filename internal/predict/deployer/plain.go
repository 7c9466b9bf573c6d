package deployer

import (
	"cmp"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// syncPlain is for an environment that no deployer names. It takes only the steps that every deployer
// would: what has changed is sent, in any order that works, and nothing is deleted.
func syncPlain(p *planner) {
	stage := admission.Stage{Name: "apply", Retries: true}
	for _, i := range kindOrder(p.Head.Objects) {
		object := p.Head.Objects[i]
		step := admission.Step{Verb: admission.Patch, Object: i, OnlyIfChanged: true}
		step.Force = hasOption(object, "Force=true") || isMarked(object, "force", "enabled")
		if isMarked(object, "ssa", "IfNotPresent") {
			step.Verb = admission.Ensure
		}
		stage.Steps = append(stage.Steps, step)
		// A declaration that is applied by hand goes where its deployer has been installed.
		if object.Is("kustomize.toolkit.fluxcd.io", "Kustomization") || object.Is("argoproj.io", "Application") {
			p.Namespaces = append(p.Namespaces, object.Namespace())
		}
	}
	p.Namespaces = append(p.Namespaces, cmp.Or(p.Head.Namespace, "default"))
	p.stage(stage)
}

func plainLeaves(_ Release, object manifest.Object) bool {
	return !isArgoHook(object) && !expires(object)
}
