package cluster

import (
	"fmt"
	"slices"

	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/plugins"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// noteKind says what is known of an object before any request is sent.
func noteKind(answer *request.Answer, kind *catalog.Kind, object manifest.Object) {
	noteDefinition(answer, kind, object)
	if object.Is("", "Binding") {
		answer.Undecided(request.Source{Policy: schemaStage, Rule: "binding"}, true, "the live pod that it binds")
	}
	if kind.Warning != "" {
		answer.Warn(servedAPI, kind.Warning)
	}
	if object.Ambiguity != "" {
		answer.Warn(decoding, object.Ambiguity+"; the last value is judged, and some deployers refuse such a file")
	}
}

var allocation = request.Source{Policy: schemaStage, Rule: "allocation"}

// noteService names what a Service asks of address and port ranges, which only the cluster knows.
func noteService(answer *request.Answer, r *request.Request, written manifest.Object) {
	service, ok := r.GetObject().(*core.Service)
	if !ok {
		return
	}
	const firstNodePort, lastNodePort = 30000, 32767
	for _, port := range manifest.Maps(written.Content, "spec", "ports") {
		if number, _ := port["nodePort"].(int64); number != 0 && (number < firstNodePort || number > lastNodePort) {
			const format = "nodePort %d is outside the default range of %d-%d, so most clusters refuse it"
			answer.Warn(allocation, fmt.Sprintf(format, number, firstNodePort, lastNodePort))
		}
	}
	if r.GetOldObject() != nil || service.Spec.Type == core.ServiceTypeExternalName {
		return
	}
	spec := manifest.Map(written.Content, "spec")
	headless := service.Spec.ClusterIP == core.ClusterIPNone
	if !headless && (manifest.String(spec, "clusterIP") != "" || len(manifest.Strings(spec, "clusterIPs")) > 0) {
		const format = "the cluster's service range, to know whether clusterIP %s is in it and free"
		answer.Undecided(allocation, true, fmt.Sprintf(format, service.Spec.ClusterIP))
	}
	wantsIPv6 := manifest.String(spec, "ipFamilyPolicy") == string(core.IPFamilyPolicyRequireDualStack) ||
		slices.Contains(manifest.Strings(spec, "ipFamilies"), string(core.IPv6Protocol))
	if wantsIPv6 && (!headless || len(service.Spec.Selector) > 0) {
		answer.Undecided(allocation, true, "to know whether the cluster has an IPv6 service range")
	}
}

// noteNamespace warns when a change to a Namespace, as a view holds it, loosens what is enforced in it.
func (c *cluster) noteNamespace(answer *request.Answer, view *lookup.View, object manifest.Object) {
	key := admission.NamespaceKey(object.Name())
	if !object.Is("", "Namespace") || view.Find(key) == nil {
		return
	}
	before, after := view.Namespace(key.Name).Labels, view.NamespaceAfter(object, view.Deployed(key)).Labels
	for _, lowered := range plugins.LoweredPodSecurity(before, after) {
		answer.Warn(request.Source{Policy: plugins.PodSecurityName, Rule: "namespace"}, lowered)
	}
	p := c.bundled
	for _, reach := range slices.Concat(p.native.Reaches(), p.gatekeeper.Reaches(), p.kyverno.Reaches()) {
		if reach.Covers(before) && !reach.Covers(after) {
			answer.Warn(request.Source{Policy: reach.Policy, Rule: "namespaceSelector"},
				"this change takes namespace "+key.Name+" out of the policy's selector")
		}
	}
}

// repeats warns, by index, of each object that the batch has had before. Each is judged by itself,
// but a cluster holds only one. Hooks are deleted between their runs.
func repeats(entries []*lookup.Entry) map[int]finding.Finding {
	warnings, seen := map[int]finding.Finding{}, map[admission.Key]manifest.Object{}
	for i, entry := range entries {
		annotations := manifest.Map(entry.Source.Content, "metadata", "annotations")
		isHook := annotations[manifest.HelmHookAnnotation] != nil || annotations[manifest.ArgoHookAnnotation] != nil
		if isHook || entry.Name == "" {
			continue
		}
		first, repeated := seen[entry.Key]
		if !repeated {
			seen[entry.Key] = entry.Source
			continue
		}
		message := "given more than once; a deployer either refuses that or lets the last one win, so keep one"
		if position := first.Position(); position != "" {
			message += " (the first is in " + position + ")"
		}
		warnings[i] = finding.Finding{Result: finding.Warn, Policy: engineStage, Rule: "duplicate", Message: message}
	}
	return warnings
}
