package deployer

import (
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// isTracked leaves out what Argo CD never prunes: hooks, and CRDs, which it does not mark as its own.
func isTracked(object manifest.Object) bool {
	return !isArgoHook(object) && admission.KindOf(object) != admission.DefinitionKind
}

// pruneOption is "false", "confirm" or anything else for yes: the object's own, or its Application's.
func pruneOption(application Release, object manifest.Object) string {
	options := slices.Concat(listed(object, manifest.ArgoOptionsAnnotation),
		manifest.Strings(application.Declaration, "spec", "syncPolicy", "syncOptions"))
	for _, option := range options {
		if value, found := strings.CutPrefix(option, "Prune="); found {
			return value
		}
	}
	return ""
}

func argoPrunes(base Release, head *Release, object manifest.Object) bool {
	if head == nil {
		cascades := slices.ContainsFunc(manifest.Strings(base.Declaration, "metadata", "finalizers"),
			func(name string) bool { return strings.HasPrefix(name, "resources-finalizer.argocd.argoproj.io") })
		isKept := hasOption(object, "Delete=false") || base.option("Delete=false") || hasKeepPolicy(object)
		return cascades && isTracked(object) && !isKept
	}
	option := pruneOption(*head, object)
	return isTracked(object) && head.isAutomated() && head.spec("syncPolicy", "automated", "prune") == true &&
		option != "false" && option != "confirm"
}

func (p *planner) argoPrunes() []task {
	head := p.Head
	var prunes []task
	for _, object := range p.removed() {
		step, option := deletion(object), pruneOption(*head, object)
		isPossible := p.Base.Tool == ArgoCD && isTracked(object) && !p.Base.IsIncidental(object) && option != "false"
		switch {
		case !p.Base.Prunes(head, object):
			if !isPossible || head.isAutomated() && option != "confirm" {
				continue
			}
			step.Doubt = onlyByHand
		case object.Is("", "Namespace") && object.Name() == head.Namespace && head.option("CreateNamespace=true"):
			p.oppose(finding.Warn, "prune", admission.NoObject, "Argo CD prunes %s with all that is in it, and only then "+
				"makes it anew; first give it the sync option Prune=false", object.Ref())
			continue
		}
		prunes = append(prunes, task{moment{inSync, waveOf(object)}, step, object})
	}
	isLeft := func(o manifest.Object) bool { return !isArgoHook(o) && !head.IsIncidental(o) }
	if len(prunes) > 0 && head.isAutomated() && head.spec("syncPolicy", "automated", "prune") == true &&
		head.spec("syncPolicy", "automated", "allowEmpty") != true && !slices.ContainsFunc(head.Objects, isLeft) {
		p.oppose(finding.Deny, "empty", admission.NoObject, "Argo CD does not sync by itself a change that prunes "+
			"every object; set syncPolicy.automated.allowEmpty, or remove the Application")
		return nil
	}
	reverseWaves(prunes)
	return prunes
}
