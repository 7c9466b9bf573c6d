package cluster

import (
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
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

func findingsOf(r *request.Request) []admission.Finding {
	if r == nil {
		return nil
	}
	return r.Findings
}

// findings tells each thing once, and says which request it came from where that matters.
func (v *verdict) findings(warnOnPods bool) []admission.Finding {
	all := slices.Clone(v.general.Findings)
	created, updated := findingsOf(v.create), findingsOf(v.update)
	for _, finding := range created {
		if v.update != nil && finding.Result == admission.Deny && !slices.Contains(updated, finding) {
			finding.Message = "on create: " + finding.Message
		}
		finding.Operation = admission.Create
		all = append(all, finding)
	}
	for _, finding := range updated {
		if !slices.Contains(created, finding) {
			finding.Operation, finding.Message = admission.Update, "on update: "+finding.Message
			all = append(all, finding)
		}
	}
	return v.withPod(all, warnOnPods)
}

func (v *verdict) withPod(own []admission.Finding, warnOnPods bool) []admission.Finding {
	var added []admission.Finding
	for _, finding := range findingsOf(v.pod) {
		refusal := finding.Result == admission.Deny
		if refusal && finding.Policy == plugins.PodSecurityName {
			// The refusal says more than the warning that the workload got for the same thing.
			own = slices.DeleteFunc(own, func(other admission.Finding) bool { return isSameRule(other, finding) })
		}
		if !refusal && slices.ContainsFunc(own, func(other admission.Finding) bool { return isSameRule(other, finding) }) ||
			finding.Result == admission.Warn && finding.Policy == schemaStage {
			continue
		}
		finding.Operation, finding.Field = admission.CreatePod, v.templateField(finding.Field)
		if !refusal {
			finding.Message = "its pods: " + finding.Message
		} else if finding.Message = "its pods would be refused: " + finding.Message; warnOnPods {
			finding.Result = admission.Warn
		}
		added = append(added, finding)
	}
	return append(own, added...)
}

// isSameRule holds too for a rule and the one that Kyverno generated from it for workloads.
func isSameRule(own, ofPod admission.Finding) bool {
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
