package predict

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/standin"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// weighStandIns lowers the refusals that rest on a stand-in. again judges other objects in the environment's place.
func weighStandIns(
	outcome admission.Outcome, environment layout.Environment, policies []manifest.Object,
	again func(layout.Environment) []finding.Finding,
) {
	doubt := layout.Doubt{Result: finding.Undecided, Reason: "this rests on a value that only the cluster knows"}
	scale := standin.NewScale(environment, outcome.All(), policies, again)
	for _, findings := range outcome.ByObject {
		for i, found := range findings {
			if found.Result == finding.Deny && scale.Depends(found) {
				findings[i] = lowered(found, doubt)
			}
		}
	}
}

func lowered(found finding.Finding, doubt layout.Doubt) finding.Finding {
	found.Result, found.Message = doubt.Result, found.Message+" ("+doubt.Reason+")"
	return found
}

// settleByBase decides what one commit alone leaves open. What a repository lacks may be on the cluster,
// unless it is this change that takes it away.
func (c pair) settleByBase(isChange bool) {
	head, base := c.head, c.base
	if head == nil {
		return
	}
	rendered := base != nil && base.Err == nil
	if base == nil {
		base = &layout.Environment{Undeployed: true}
	}
	head.Undeployed = head.Undeployed && base.Undeployed
	switch cause := layout.CauseOf(head.Err); {
	case cause == layout.NeedsInput && head.Inferred && !rendered,
		cause == layout.Undeclared && base.Err != nil && head.Err.Error() == base.Err.Error():
		head.Err = layout.Because(layout.Unknowable, head.Err)
	}
	for _, needed := range slices.Sorted(maps.Keys(head.Provided)) {
		if why := c.whyLacking(needed, isChange); why != "" {
			head.Objections = append(head.Objections, finding.Finding{
				Result: finding.Deny, Policy: finding.StageDeployer, Rule: "input", File: head.File,
				Message: fmt.Sprintf("it needs the %s, %s", needed, why),
			})
		}
	}
}

// whyLacking says why the head will not get something that its declaration requires, if a change is the cause.
func (c pair) whyLacking(needed string, isChange bool) string {
	base := cmp.Or(c.base, &layout.Environment{})
	before, wasNeeded := base.Provided[needed]
	isNew := isChange && !wasNeeded && base.Err == nil
	wasDeployed := func(object manifest.Object) bool {
		return needed == object.Kind()+" "+cmp.Or(object.Namespace(), base.Namespace)+"/"+object.Name()
	}
	switch now := c.head.Provided[needed]; {
	case !now.Found && before.Found:
		return "which this change removes; keep it, or correct the reference"
	case isNew && now.Elsewhere != "":
		return "but the one of that name is in the namespace " + now.Elsewhere + "; name that in the reference"
	case isNew && now.Own && !slices.ContainsFunc(base.Objects, wasDeployed):
		return "which only it deploys; deploy that first, or mark it optional"
	}
	return ""
}

// otherSetups says, for each refusal that rests on a deployer's defaults, which deployer would not make it.
var otherSetups = map[string]string{
	render.RuleKustomize4:     "its Kustomize may be older",
	render.RuleLoadRestrictor: "it may be built with --load-restrictor LoadRestrictionsNone",
	render.RuleUnsetVariable:  "its Flux may be older than 2.9, and take the variable for empty",
}

// weighSetup lowers such a refusal where the base branch meets it too: the deployer is then more likely
// set up otherwise than broken.
func (r *run) weighSetup(c pair) {
	if r.Before == nil || c.head == nil {
		return
	}
	isOld := func(found finding.Finding) bool {
		file := tree.Reads{{Aspect: tree.ReadContent, Path: found.File}}
		if found.Rule == render.RuleKustomize4 && found.File != "" && r.After.Digest(file) == r.Before.Digest(file) {
			return true
		}
		hasItsRule := func(old finding.Finding) bool { return old.Rule == found.Rule }
		return c.base != nil && slices.ContainsFunc(c.base.Warnings, hasItsRule)
	}
	for _, side := range []*layout.Environment{c.head, c.base} {
		for i := 0; side != nil && i < len(side.Warnings); i++ {
			if found := side.Warnings[i]; otherSetups[found.Rule] != "" && isOld(found) {
				reason := "the base branch does so too, so " + otherSetups[found.Rule]
				side.Warnings[i] = lowered(found, layout.Doubt{Result: finding.Undecided, Reason: reason})
			}
		}
	}
}

// weighPlaceholders takes ${names} for stand-ins in files that no deployer here names, if the base
// branch has some: whatever deploys the files must fill them in.
func (c pair) weighPlaceholders() {
	if c.head == nil || c.base == nil || !c.head.Inferred {
		return
	}
	if before := standin.Placeholders(c.base.Objects); len(before) > 0 {
		c.base.StandIns = slices.Concat(c.base.StandIns, before)
		c.head.StandIns = slices.Concat(c.head.StandIns, standin.Placeholders(c.head.Objects))
	}
}

// weighEnvironment lowers what is no reason to stop a change: a render that takes a program or a live
// service, and whatever is wrong with files that nothing deploys.
func weighEnvironment(environment layout.Environment, findings []finding.Finding) []finding.Finding {
	for i, found := range findings {
		isUnrendered := found.Policy == finding.StageRender && found.Result == finding.Error
		switch {
		case environment.Undeployed && (isUnrendered || found.Result == finding.Deny):
			findings[i] = lowered(found, layout.Doubt{Result: finding.Warn, Reason: "nothing in this repository deploys it"})
		case environment.Undeployed && found.Result == finding.Undecided:
			findings[i].Result = finding.Warn
		case isUnrendered && layout.CauseOf(environment.Err) == layout.Unknowable:
			findings[i].Result, findings[i].Message = finding.Undecided, "not checked: "+found.Message
		}
	}
	return findings
}

// weighVersion lowers the refusal of a built-in API that the base branch uses already, where nobody has said which
// Kubernetes the cluster runs: it is more likely an older one than the newest.
func (c pair) weighVersion(cluster layout.Cluster, findings []finding.Finding) []finding.Finding {
	if cluster.KubeVersion != "" || c.base == nil || c.head == nil {
		return findings
	}
	isDeployed := func(object manifest.Object) bool {
		return wasBuiltIn(object) && slices.ContainsFunc(c.base.Objects, func(old manifest.Object) bool {
			return old.Kind() == object.Kind() && old.APIVersion() == object.APIVersion()
		})
	}
	const reason = "the base branch uses it too, so the cluster may be older; give its Kubernetes version"
	for i, found := range findings {
		if found.Result != finding.Deny || found.Policy != "Schema" || found.Rule != "api" {
			continue
		}
		isNew := func(object manifest.Object) bool { return object.Ref() == found.Resource && !isDeployed(object) }
		if !slices.ContainsFunc(c.head.Objects, isNew) {
			findings[i] = lowered(found, layout.Doubt{Result: finding.Undecided, Reason: reason})
		}
	}
	return findings
}

// wasBuiltIn also takes any kind of a beta version, since the libraries forget a kind that ended as one.
func wasBuiltIn(object manifest.Object) bool {
	gvk := schema.FromAPIVersionAndKind(object.APIVersion(), object.Kind())
	isBeta := strings.Contains(gvk.Version, "beta") && scheme.Scheme.IsVersionRegistered(gvk.GroupVersion())
	return isBeta || scheme.Scheme.Recognizes(gvk)
}

// weighDefaults lowers the refusal of what a lone chart's defaults leave invalid on the base too, such as an
// empty name: whoever deploys the chart gives it an input.
func weighDefaults(environment layout.Environment, findings []finding.Finding) {
	if !environment.Inferred || path.Base(environment.File) != render.ChartFile {
		return
	}
	const reason = "the chart's defaults do so on the base branch too; declare its values in .signalbox.yaml"
	for i, found := range findings {
		isInvalid := found.Result == finding.Deny && found.Policy == "Schema" && found.Rule == "validation"
		if isInvalid && found.Status == finding.Existing {
			findings[i] = lowered(found, layout.Doubt{Result: finding.Undecided, Reason: reason})
		}
	}
}
