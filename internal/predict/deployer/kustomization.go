package deployer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// fluxKinds is the order of kinds within a stage. Any other comes after them, and webhooks last.
var fluxKinds = strings.Fields(`CustomResourceDefinition Namespace ClusterRole ClusterClass RuntimeClass PriorityClass
	StorageClass VolumeSnapshotClass IngressClass GatewayClass ClusterRoleBinding ResourceQuota ServiceAccount Role
	RoleBinding ConfigMap Secret Service LimitRange Deployment StatefulSet CronJob PodDisruptionBudget`)

// isMarked reports whether a label or an annotation of kustomize-controller has a value.
func isMarked(object manifest.Object, name, value string) bool {
	key := "kustomize.toolkit.fluxcd.io/" + name
	return strings.EqualFold(annotation(object, key), value) ||
		strings.EqualFold(manifest.String(object.Content, "metadata", "labels", key), value)
}

func fluxPrunes(base Release, head *Release, object manifest.Object) bool {
	if isMarked(object, "prune", "disabled") {
		return false
	}
	if head != nil {
		return head.spec("prune") == true
	}
	policy := base.spec("deletionPolicy")
	mirrors := policy == nil || policy == "MirrorPrune"
	return base.spec("suspend") != true && policy != "Orphan" && (!mirrors || base.spec("prune") == true)
}

// fluxStageOf is 0 for what defines others, 1 for classes, and 2 for the rest.
func fluxStageOf(object manifest.Object) int {
	switch kind := admission.KindOf(object); {
	case kind == admission.DefinitionKind, kind == admission.NamespaceKind, kind == admission.ClusterRoleKind:
		return 0
	case strings.HasSuffix(kind.Kind, "Class"):
		return 1
	}
	return 2
}

func compareForFlux(a, b manifest.Object) int {
	place := func(object manifest.Object) int {
		if strings.HasSuffix(object.Kind(), "ingWebhookConfiguration") {
			return len(fluxKinds) + 1
		}
		return rank(fluxKinds, object)
	}
	return cmp.Or(place(a)-place(b), cmp.Compare(a.Group(), b.Group()), cmp.Compare(a.Kind(), b.Kind()),
		cmp.Compare(a.Namespace(), b.Namespace()), cmp.Compare(a.Name(), b.Name()))
}

// syncKustomization follows kustomize-controller: three stages that are each tried in full before
// they are applied, then pruning, and then the health checks.
func syncKustomization(p *planner) {
	const cure = "put it in a Kustomization that this one depends on"
	stages := []admission.Stage{{Name: "definitions"}, {Name: "classes"}, {Name: "resources"}}
	for _, i := range sortedIndices(p.Head.Objects, compareForFlux) {
		object := p.Head.Objects[i]
		step := admission.Step{Verb: admission.Patch, Object: i, Apply: admission.ServerSide, Normalize: true}
		step.Sent = p.fluxIgnored(i)
		step.Force = p.Head.spec("force") == true || isMarked(object, "force", "enabled") ||
			isMarked(p.deployed[p.keys[i]], "force", "enabled")
		if isMarked(object, "ssa", "IfNotPresent") {
			step.Verb = admission.Ensure
		} else if expires(p.deployed[p.keys[i]]) {
			// It has been deleted since it ran, or will be while Flux tries again.
			step.Force = true
		}
		stage := &stages[fluxStageOf(object)]
		stage.Steps = append(stage.Steps, step)
	}
	for _, stage := range stages {
		stage.DryRun, stage.Cure = true, cure
		p.stage(stage)
	}
	prunes := p.deletions()
	p.stage(admission.Stage{Name: "prune", Steps: prunes, Retries: true})
	p.opposeHealthChecks(prunes)
	checksPods := slices.ContainsFunc(manifest.Maps(p.Head.Declaration, "spec", "healthChecks"),
		func(check map[string]any) bool {
			return admission.IsWorkload(admission.KindOf(manifest.Object{Content: check}))
		})
	p.stage(admission.Stage{Name: "health checks", Waits: p.Head.Waits() || checksPods, Cure: cure})
	p.Reconciles = true
}

// opposeHealthChecks refuses a check of what is pruned, which could only time out. With wait, Flux reads none.
func (p *planner) opposeHealthChecks(prunes []admission.Step) {
	for i, check := range manifest.Maps(p.Head.Declaration, "spec", "healthChecks") {
		checked := admission.Key{
			GroupKind: admission.KindOf(manifest.Object{Content: check}),
			Namespace: manifest.String(check, "namespace"), Name: manifest.String(check, "name"),
		}
		isChecked := func(step admission.Step) bool { return p.Scopes.Key(*step.Sent, p.Base.Namespace) == checked }
		if !p.Head.Waits() && slices.ContainsFunc(prunes, isChecked) {
			const format = "Flux waits for %s to be healthy, which this change removes; correct spec.healthChecks"
			objection := p.oppose(finding.Deny, "healthChecks", admission.NoObject, format, checked)
			objection.Field = fmt.Sprintf("spec.healthChecks[%d]", i)
		}
	}
}

// Waits reports whether a Kustomization is ready only once all its objects are.
func (s Settings) Waits() bool {
	return s.Tool == Kustomization && manifest.Field(s.Declaration, "spec", "wait") == true
}

// DeclarationKey returns the key of the environment's declaration.
func (s Settings) DeclarationKey() admission.Key {
	return admission.Scopes{}.Key(manifest.Object{Content: s.Declaration}, "flux-system")
}

// DependsOn returns the declarations that Flux waits for before it starts on this one.
func (s Settings) DependsOn() []admission.Key {
	var keys []admission.Key
	for _, target := range manifest.Maps(s.Declaration, "spec", "dependsOn") {
		key := s.DeclarationKey()
		key.Name = manifest.String(target, "name")
		key.Namespace = cmp.Or(manifest.String(target, "namespace"), key.Namespace)
		keys = append(keys, key)
	}
	return keys
}

func (p *planner) opposeDependencies() {
	for _, absent := range p.Absent {
		result, why := finding.Deny, absent.Why
		if why == "" {
			result, why = finding.Undecided, "this repository does not declare"
		}
		p.oppose(result, "dependsOn", admission.NoObject,
			"Flux waits for %s, which %s; correct spec.dependsOn", absent.Key, why).Field = "spec.dependsOn"
	}
	if len(p.Cycle) > 0 {
		p.oppose(finding.Deny, "dependsOn", admission.NoObject, "%s wait for each other, so none is ever applied; "+
			"take one out of spec.dependsOn", strings.Join(p.Cycle, " → ")).Field = "spec.dependsOn"
	}
}
