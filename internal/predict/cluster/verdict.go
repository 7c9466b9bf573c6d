package cluster

import (
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/plugins"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// verdict is the answers to the requests that were judged for one object.
type verdict struct {
	// general is about the object whatever the request.
	general             request.Answer
	create, update, pod *request.Request
}

// admitted leaves out the pod, which is a request of its own.
func (v *verdict) admitted() *bool {
	answers := []*bool{v.general.Admitted()}
	for _, r := range []*request.Request{v.create, v.update} {
		if r != nil {
			answers = append(answers, r.Admitted())
		}
	}
	if slices.ContainsFunc(answers, func(admitted *bool) bool { return admitted != nil && !*admitted }) {
		return new(false)
	}
	if slices.Contains(answers, nil) {
		return nil
	}
	return new(true)
}

func findingsOf(r *request.Request) []finding.Finding {
	if r == nil {
		return nil
	}
	return r.Findings
}

// findings tells each thing once, and says which request it came from where that matters.
func (v *verdict) findings(warnOnPods bool) []finding.Finding {
	all := slices.Clone(v.general.Findings)
	created, updated := findingsOf(v.create), findingsOf(v.update)
	for _, found := range created {
		if v.update != nil && found.Result == finding.Deny && !slices.Contains(updated, found) {
			found.Message = "on create: " + found.Message
		}
		found.Operation = finding.Create
		all = append(all, found)
	}
	for _, found := range updated {
		if !slices.Contains(created, found) {
			found.Operation, found.Message = finding.Update, "on update: "+found.Message
			all = append(all, found)
		}
	}
	return v.withPod(all, warnOnPods)
}

func (v *verdict) withPod(own []finding.Finding, warnOnPods bool) []finding.Finding {
	var added []finding.Finding
	for _, found := range findingsOf(v.pod) {
		refusal := found.Result == finding.Deny
		if refusal && found.Policy == plugins.PodSecurityName {
			// The refusal says more than the warning that the workload got for the same thing.
			own = slices.DeleteFunc(own, func(other finding.Finding) bool { return isSameRule(other, found) })
		}
		if !refusal && slices.ContainsFunc(own, func(other finding.Finding) bool { return isSameRule(other, found) }) ||
			found.Result == finding.Warn && found.Policy == schemaStage {
			continue
		}
		found.Operation, found.Field = finding.CreatePod, v.templateField(found.Field)
		if !refusal {
			found.Message = "its pods: " + found.Message
		} else if found.Message = "its pods would be refused: " + found.Message; warnOnPods {
			found.Result = finding.Warn
		}
		added = append(added, found)
	}
	return append(own, added...)
}

// isSameRule holds too for a rule and the one that Kyverno generated from it for workloads.
func isSameRule(own, ofPod finding.Finding) bool {
	return own.Policy == ofPod.Policy && (own.Rule == ofPod.Rule ||
		strings.HasPrefix(own.Rule, "autogen-") && strings.HasSuffix(own.Rule, "-"+ofPod.Rule))
}

// templateField returns the place in the workload that a field of its pod came from.
func (v *verdict) templateField(field string) string {
	workload := v.create
	if workload == nil {
		workload = v.update
	}
	switch kind := workload.Kind.GVK.Kind; {
	case field == "" || kind == "Pod":
		return field
	case kind == "CronJob":
		return "spec.jobTemplate.spec.template." + field
	}
	return "spec.template." + field
}
