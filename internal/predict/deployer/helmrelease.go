package deployer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

const (
	helmDeletePolicy = "helm.sh/hook-delete-policy"
	beforeCreation   = "before-hook-creation"
	onSuccess        = "hook-succeeded"
	// maxRecordBytes is what a Secret holds.
	maxRecordBytes = 1 << 20
)

func weightOf(object manifest.Object) int {
	weight, _ := strconv.Atoi(annotation(object, "helm.sh/hook-weight"))
	return weight
}

func hasKeepPolicy(object manifest.Object) bool {
	return strings.EqualFold(strings.TrimSpace(annotation(object, "helm.sh/resource-policy")), "keep")
}

func (r Release) isChartCRD(object manifest.Object) bool {
	return admission.KindOf(object) == admission.DefinitionKind && slices.Contains(r.Helm.CRDs, object.Name())
}

// helmLeaves counts only the hooks of an install: the release may never have been upgraded.
func helmLeaves(release Release, object manifest.Object) bool {
	if !isHelmHook(object) || release.isChartCRD(object) {
		return true
	}
	ran := slices.ContainsFunc(listed(object, manifest.HelmHookAnnotation),
		func(event string) bool { return strings.HasSuffix(event, "-install") })
	return ran && !hasHelmPolicy(object, onSuccess) && !expires(object)
}

func helmPrunes(base Release, head *Release, object manifest.Object) bool {
	acts := head == nil && base.spec("suspend") != true || head != nil && head.Action(&base) != NoAction
	return acts && !isHelmHook(object) && !base.isChartCRD(object) && !hasKeepPolicy(object)
}

// Action is what helm-controller does with a release. Each names its settings in a HelmRelease.
type Action string

// The actions.
const (
	NoAction Action = ""
	Install  Action = "install"
	Upgrade  Action = "upgrade"
)

// Action says what becomes of a HelmRelease whose base, which may be nil, is deployed.
func (r Release) Action(base *Release) Action {
	switch {
	case base == nil, base.Tool != HelmRelease, base.Helm.Release != r.Helm.Release,
		base.StorageNamespace() != r.StorageNamespace(),
		base.Helm.Chart != r.Helm.Chart && r.spec("upgrade", "chartNameChangeStrategy") != "InPlaceUpdate":
		return Install
	case base.Helm.Version != r.Helm.Version, base.Helm.Inputs != r.Helm.Inputs, r.Helm.ByRevision,
		base.Helm.Digest != r.Helm.Digest && !r.Helm.ByVersion:
		return Upgrade
	}
	return NoAction
}

// isServerSide says how an action applies. An upgrade does as the release was last applied, unless told.
func (r Release) isServerSide(action Action, base *Release) bool {
	if told := r.spec("upgrade", "serverSideApply"); action == Upgrade && (told == "enabled" || told == "disabled") {
		return told == "enabled"
	}
	if action == Upgrade && base != nil {
		return base.isServerSide(Upgrade, nil)
	}
	told, isTold := r.spec("install", "serverSideApply").(bool)
	return told || !isTold && !r.Helm.ClientSide
}

// helmAction is one install or upgrade being planned.
type helmAction struct {
	*planner
	action Action
	apply  admission.Apply
	// hooks are indices of the head's objects, in the order in which they run.
	hooks []int
	ran   map[int]bool
}

func (h *helmAction) setting(name string) any { return h.Head.spec(string(h.action), name) }

// syncHelmRelease follows helm-controller and Helm: the chart's crds, the kinds of all templates, the
// release's record, hooks one at a time, the templates, what is left over, and hooks again.
func syncHelmRelease(p *planner) {
	head := p.Head
	h := &helmAction{planner: p, action: head.Action(p.Base), ran: map[int]bool{}}
	if head.spec("install", "createNamespace") == true {
		p.Namespaces = append(p.Namespaces, head.Namespace)
	}
	h.warnOfStaleChart()
	if h.action == NoAction {
		return
	}
	if head.isServerSide(h.action, p.Base) {
		h.apply = admission.ServerSide
	}
	var namespace, crds, kinds, templates []admission.Step
	for i, object := range head.Objects {
		step := admission.Step{Verb: admission.Patch, Object: i, Apply: h.apply}
		switch {
		case head.IsIncidental(object):
			step.Verb = admission.Ensure
			namespace = append(namespace, step)
		case head.isChartCRD(object):
			crds = append(crds, h.crdSteps(step)...)
		case isHelmHook(object):
			h.hooks = append(h.hooks, i)
		default:
			if !p.keys[i].IsBuiltIn() {
				kinds = append(kinds, admission.Step{Verb: admission.Resolve, Object: i})
			}
			templates = append(templates, h.templateStep(step))
		}
	}
	kinds = append(kinds, h.hookKinds()...)
	slices.SortStableFunc(h.hooks, func(a, b int) int {
		first, second := head.Objects[a], head.Objects[b]
		return cmp.Or(cmp.Compare(weightOf(first), weightOf(second)), cmp.Compare(first.Name(), second.Name()))
	})
	left := append(p.deletions(), h.turnedHooks()...)
	if h.action == Upgrade {
		kinds = append(h.formerKinds(), kinds...)
	} else {
		p.stage(admission.Stage{Name: "uninstall", Steps: h.uninstall()})
		left = nil
	}
	p.stage(admission.Stage{Name: "crds", Steps: crds})
	p.stage(admission.Stage{Name: "build", Steps: kinds, Cure: "move it to the chart's crds directory"})
	p.stage(admission.Stage{Name: "namespace", Steps: namespace})
	p.stage(admission.Stage{Name: "record", Steps: h.record()})
	h.runHooks("pre-" + string(h.action))
	p.stage(admission.Stage{
		Name: string(h.action), Steps: append(templates, left...), Waits: h.setting("disableWait") != true,
		Cure: "make it an ordinary template of this release, or of one that it depends on",
	})
	h.runHooks("post-" + string(h.action))
	if head.spec("test", "enable") == true {
		h.runHooks("test")
	}
	h.tryOtherHooks()
}

func (h *helmAction) warnOfStaleChart() {
	if h.Head.Action(h.Base) == Install {
		return
	}
	if before, after := h.Base.Helm, h.Head.Helm; after.ByVersion && before.Version == after.Version &&
		before.Digest != after.Digest {
		h.oppose(finding.Warn, "chart-version", admission.NoObject, "the chart has changed and its version is still %s, "+
			"so Flux does not deploy the change; raise the version, or set reconcileStrategy: Revision", after.Version)
	}
}

// crdSteps applies the crds policy. Create, the default, updates too where it applies server-side.
func (h *helmAction) crdSteps(step admission.Step) []admission.Step {
	switch policy := h.setting("crds"); {
	case policy == "Skip":
		return nil
	case h.apply == admission.ServerSide:
	case policy == "CreateReplace":
		step.Verb = admission.Replace
	default:
		step.Verb = admission.Ensure
	}
	return []admission.Step{step}
}

func (h *helmAction) templateStep(step admission.Step) admission.Step {
	object := h.Head.Objects[step.Object]
	if h.apply != admission.ServerSide {
		if step.OnlyIfChanged = h.setting("force") != true; !step.OnlyIfChanged {
			step.Verb = admission.Replace
		}
	}
	deployed := h.deployed[h.keys[step.Object]]
	step.Force = expires(deployed) // It has most likely been deleted since it ran.
	if !step.Force && h.reinstalls() && !hasKeepPolicy(deployed) {
		step.Force, step.Cost = true, "Flux uninstalls the whole release, and installs it anew"
	}
	step.Adopts, step.Sent, step.Await = h.adopts(step.Object), h.withKeptValues(step.Object), h.await()
	if h.setting("disableTakeOwnership") != true {
		return step
	}
	if owner := cmp.Or(h.ownerOf(step.Object), h.liveOwnerOf(step.Object)); owner != "" {
		h.oppose(finding.Deny, "ownership", step.Object, "%s exists and belongs to %s, and disableTakeOwnership "+
			"keeps Helm from taking it over; keep it in one release", object.Ref(), owner)
	}
	return step
}

func (h *helmAction) await() admission.Await {
	switch strategy := h.Head.spec("waitStrategy", "name"); {
	case h.setting("disableWait") == true:
		return ""
	case strategy == "legacy", strategy == nil && h.Head.Helm.ClientSide:
		return admission.HelmReadiness
	}
	return admission.KStatus
}

// reinstalls reports whether a failed upgrade is remedied by an uninstall, and then tried again.
func (h *helmAction) reinstalls() bool {
	remediation, _ := h.setting("remediation").(map[string]any)
	retries, _ := remediation["retries"].(int64)
	return h.action == Upgrade && remediation["strategy"] == "uninstall" && retries != 0
}

// withKeptValues returns an immutable object with its deployed values if its chart looks it up, as charts do
// to keep a password that they have made up. For any other object it returns nil.
func (h *helmAction) withKeptValues(i int) *manifest.Object {
	object, deployed := h.Head.Objects[i], h.deployed[h.keys[i]]
	if deployed.Content["immutable"] != true || !slices.Contains(h.Head.Helm.LookedUp, object.Ref()) {
		return nil
	}
	object = object.Clone()
	for _, field := range []string{"data", "stringData"} {
		values := manifest.Map(object.Content, field)
		for name := range values {
			values[name] = cmp.Or(manifest.Field(deployed.Content, field, name), values[name])
		}
	}
	return &object
}

// formerKinds asks for the custom kinds of the deployed release, which Helm reads before it upgrades.
func (h *helmAction) formerKinds() []admission.Step {
	var steps []admission.Step
	for _, object := range h.Deployed {
		if !admission.KindOf(object).IsBuiltIn() && !isHelmHook(object) {
			steps = append(steps, admission.Step{Verb: admission.Resolve, Object: admission.NoObject, Sent: &object})
		}
	}
	return steps
}

// liveOwnerOf looks in the bundle for an object that is new to the release and is not marked as its own.
func (h *helmAction) liveOwnerOf(object int) string {
	_, isOurs := h.deployed[h.keys[object]]
	for _, live := range h.Live {
		release := annotation(live, "meta.helm.sh/release-namespace") + "/" + annotation(live, "meta.helm.sh/release-name")
		if !isOurs && h.Scopes.Key(live, "") == h.keys[object] && release != h.Head.Helm.Release {
			return cmp.Or(strings.Trim(release, "/"), "no release")
		}
	}
	return ""
}

// turnedHooks deletes the templates that have become hooks: to an upgrade they are left over, whatever a hook
// of their name has made meanwhile.
func (h *helmAction) turnedHooks() []admission.Step {
	var steps []admission.Step
	for _, i := range h.hooks {
		old, wasDeployed := h.deployed[h.keys[i]]
		if h.action == Upgrade && wasDeployed && h.Base.Prunes(h.Head, old) && !hasKeepPolicy(h.Head.Objects[i]) {
			steps = append(steps, deletion(old))
			h.oppose(finding.Warn, "hook", i, "it was a template and is now a hook, so this upgrade deletes it after "+
				"the pre-upgrade hooks; to keep it, annotate it with helm.sh/resource-policy: keep")
		}
	}
	return steps
}

// uninstall deletes a release whose name, namespaces or chart's name have changed.
func (h *helmAction) uninstall() []admission.Step {
	var steps []admission.Step
	for _, object := range slices.Backward(h.Deployed) {
		if h.Base.Prunes(h.Head, object) {
			steps = append(steps, deletion(object))
		}
	}
	return steps
}
