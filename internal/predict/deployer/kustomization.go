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
	checked := p.Head.healthChecks()
	for _, i := range sortedIndices(p.Head.Objects, compareForFlux) {
		object := p.Head.Objects[i]
		step := admission.Step{Verb: admission.Patch, Object: i, Apply: admission.ServerSide, Normalize: true}
		step.Sent, step.Adopts = p.fluxIgnored(i), p.adopts(i)
		if p.Head.Waits() || slices.Contains(checked, p.keys[i]) {
			step.Await = admission.KStatus
		}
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
	checksPods := slices.ContainsFunc(checked, func(key admission.Key) bool {
		return admission.IsWorkload(key.GroupKind) || key.GroupKind == admission.ClaimKind
	})
	p.stage(admission.Stage{Name: "health checks", Waits: p.Head.Waits() || checksPods, Cure: cure})
	p.Reconciles = true
}

// healthChecks returns the objects that a Kustomization names to wait for. With wait, Flux reads none.
func (s Settings) healthChecks() (keys []admission.Key) {
	if s.Waits() {
		return nil
	}
	for _, check := range manifest.Maps(s.Declaration, "spec", "healthChecks") {
		keys = append(keys, admission.Referred(check, manifest.String(check, "namespace")))
	}
	return keys
}

// opposeHealthChecks refuses a check that could only time out: one of what is pruned, or a new one that
// mistakes the namespace or the kind of one of the environment's own objects.
func (p *planner) opposeHealthChecks(prunes []admission.Step) {
	for i, checked := range p.Head.healthChecks() {
		oppose := func(why string) {
			const format = "Flux waits for %s to be healthy, which %s; correct spec.healthChecks"
			objection := p.oppose(finding.Deny, "healthChecks", admission.NoObject, format, checked, why)
			objection.Field = fmt.Sprintf("spec.healthChecks[%d]", i)
		}
		isChecked := func(step admission.Step) bool { return p.Scopes.Key(*step.Sent, p.Base.Namespace) == checked }
		meant := slices.IndexFunc(p.keys, func(key admission.Key) bool {
			isAlike := key.GroupKind == checked.GroupKind || key.Namespace == checked.Namespace &&
				admission.IsWorkload(key.GroupKind) && admission.IsWorkload(checked.GroupKind)
			return isAlike && key.Name == checked.Name && key.Namespace != ""
		})
		isNew := p.Base != nil && !slices.Contains(p.Base.healthChecks(), checked)
		switch {
		case slices.ContainsFunc(prunes, isChecked):
			oppose("this change removes")
		case checked.Namespace == "" && (admission.IsWorkload(checked.GroupKind) || checked.Kind == "HelmRelease"):
			oppose("it cannot find without a namespace")
		case isNew && meant >= 0 && !slices.Contains(p.keys, checked):
			oppose("is not its own " + p.keys[meant].String())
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
