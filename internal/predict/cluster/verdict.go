package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/plugins"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

var servedAPI = request.Source{Policy: schemaStage, Rule: "api"}

// verdict is the answers to the requests that one sending of an object leads to.
type verdict struct {
	// general is about the object whatever the request.
	general request.Answer
	// deletion, if any, comes before own, which is an update if updates is set and else a create.
	deletion, own *request.Request
	updates       bool
	// children are what controllers send for the object, and start is why its pods would not start.
	children []*request.Request
	start    request.Answer
	// wait is why a deployer that waits for the object does so in vain.
	wait request.Answer
	// idle, if set, is why the children are not sent now.
	idle string
}

// guard runs work, and makes an error of its trouble.
func (v *verdict) guard(ctx context.Context, work func() error) {
	err := ctx.Err()
	if err == nil {
		err = request.Guard(work)
	}
	// A cancelled evaluation looks like a policy's error, so nothing that was found can be trusted.
	if ctx.Err() != nil {
		*v, err = verdict{}, context.Cause(ctx)
	}
	if err != nil {
		v.general.Fail(request.Source{Policy: engineStage}, err)
	}
}

// resolve returns an object's kind, or nil if that is not served, which refuses the object.
func (v *verdict) resolve(kinds *catalog.Catalog, object manifest.Object) (*catalog.Kind, error) {
	kind, err := kinds.Kind(catalog.GVKOf(object))
	if notServed := (*catalog.NotServedError)(nil); errors.As(err, &notServed) {
		v.general.Deny(servedAPI, notServed.Reason)
		return nil, nil
	}
	return kind, err
}

// canConvert reports whether an update of a previous object can be judged without a webhook.
func (v *verdict) canConvert(kind *catalog.Kind, previous manifest.Object) bool {
	from := catalog.GVKOf(previous).Version
	if !kind.ConvertsByWebhook || from == kind.GVK.Version {
		return true
	}
	const format = "the webhook that converts %s from %s to %s, to judge the update"
	v.general.Undecided(servedAPI, true, fmt.Sprintf(format, kind.GVK.Kind, from, kind.GVK.Version))
	return false
}

// admitted leaves out the children, which are requests of their own.
func (v *verdict) admitted() *bool {
	admitted := v.general.Admitted()
	for _, r := range []*request.Request{v.deletion, v.own} {
		if r != nil {
			admitted = both(admitted, r.Admitted())
		}
	}
	return admitted
}

// both is false if either answer is, and else unknown if either is.
func both(a, b *bool) *bool {
	if b != nil && !*b || a != nil && *a {
		return b
	}
	return a
}

func (v *verdict) refused() bool {
	admitted := v.admitted()
	return admitted != nil && !*admitted
}

// lacksPods reports whether a child is refused, or would not start.
func (v *verdict) lacksPods() bool {
	return v.start.Refused() || slices.ContainsFunc(v.children, (*request.Request).Refused)
}

// findings tells each thing once, and says which request it came from where that matters.
func (v *verdict) findings(warnOnPods bool) []finding.Finding {
	all := slices.Clone(v.general.Findings)
	add := func(r *request.Request, operation finding.Operation) {
		if r == nil {
			return
		}
		for _, found := range r.Findings {
			if found.Operation = operation; operation != finding.Create {
				found.Message = "on " + string(operation) + ": " + found.Message
			}
			all = append(all, found)
		}
	}
	if add(v.deletion, finding.Delete); v.updates {
		add(v.own, finding.Update)
	} else {
		add(v.own, finding.Create)
	}
	for _, child := range v.children {
		all = v.withChild(all, child)
	}
	for _, found := range v.start.Findings {
		found.Operation, found.Message = finding.CreatePod, "its pods would not start: "+found.Message
		all = append(all, found)
	}
	for _, found := range v.wait.Findings {
		found.Message = "the sync would wait for it in vain: " + found.Message
		all = append(all, found)
	}
	for i := range all {
		if all[i].Operation == finding.CreatePod && (warnOnPods || v.idle != "") {
			all[i] = all[i].Doubted(v.idle)
		}
	}
	return all
}

// childNames are the words for what controllers send; any other is a pod.
var childNames = map[string]string{"ReplicaSet": "ReplicaSet", "Job": "Jobs", "PersistentVolumeClaim": "claims"}

func (v *verdict) withChild(known []finding.Finding, child *request.Request) []finding.Finding {
	name, isPod := "pods", true
	if child.Kind != nil && childNames[child.Kind.GVK.Kind] != "" {
		name, isPod = childNames[child.Kind.GVK.Kind], false
	}
	var added []finding.Finding
	for _, found := range child.Findings {
		refusal := found.Result == finding.Deny
		isSame := func(other finding.Finding) bool { return isSameRule(other, found) }
		if refusal && found.Policy == plugins.PodSecurityName {
			// The refusal says more than the warning that the workload got for the same thing.
			known = slices.DeleteFunc(known, isSame)
		}
		if !refusal && slices.ContainsFunc(known, isSame) || found.Result == finding.Warn && found.Policy == schemaStage {
			continue
		}
		if found.Operation = finding.CreatePod; isPod {
			found.Field, found.Read = v.templateField(found.Field), v.templateField(found.Read)
		} else if name != "ReplicaSet" {
			if found.Field = ""; found.Read != "" {
				found.Read = finding.WholeObject
			}
		}
		if refusal {
			found.Message = "its " + name + " would be refused: " + found.Message
		} else {
			found.Message = "its " + name + ": " + found.Message
		}
		added = append(added, found)
	}
	return append(known, added...)
}

// isSameRule holds too for a rule and those that Kyverno generated from it for workloads.
func isSameRule(own, ofChild finding.Finding) bool {
	rule := strings.TrimPrefix(ofChild.Rule, "autogen-")
	return own.Policy == ofChild.Policy &&
		(own.Rule == ofChild.Rule || strings.HasPrefix(own.Rule, "autogen-") && strings.HasSuffix(own.Rule, "-"+rule))
}

// templateField returns the place in the workload that a field of its pod came from.
func (v *verdict) templateField(field string) string {
	switch kind := v.own.Kind.GVK.Kind; {
	case field == "" || field == finding.WholeObject || kind == "Pod":
		return field
	case kind == "CronJob":
		return "spec.jobTemplate.spec.template." + field
	}
	return "spec.template." + field
}
