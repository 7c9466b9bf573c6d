package cluster

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storageutil "k8s.io/kubernetes/pkg/apis/storage/util"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

var health = request.Source{Policy: "Health"}

// awaitHealth says why an object that the deployer now waits for will not be ready, where it is not for its pods.
func (s *syncing) awaitHealth() {
	for _, a := range s.attempts[s.awaited:] {
		if a.Await == "" || a.refused() || a.lacksPods() {
			continue
		}
		spec, byArgo := manifest.Map(a.entry.Source.Content, "spec"), a.Await == admission.ArgoHealth
		switch kind := a.entry.GroupKind; {
		case kind == admission.ClaimKind && a.verb == admission.Delete:
			s.awaitRelease(a)
		case a.Verb == admission.Delete:
		case kind == admission.ClaimKind && (a.verb == admission.Create || a.verb == admission.Recreate):
			s.awaitBinding(a)
		case kind == admission.DeploymentKind && spec["paused"] == true && a.Await != admission.HelmReadiness:
			a.wait.Violation(health, true, "it is paused; resume it, or have nothing wait for it", "spec.paused")
		case a.entry.Source.Is("batch", "Job") && spec["suspend"] == true && byArgo:
			a.wait.Violation(health, true, "it is suspended; resume it, or put it in the last wave", "spec.suspend")
		case kind == autoscalerKind && byArgo:
			s.require(&a.wait, admission.Referred(manifest.Map(spec, "scaleTargetRef"), a.entry.Namespace))
		}
	}
	s.awaited = len(s.attempts)
}

// mounts reports whether an object has pods, as soon as it is stored, that use a claim.
func mounts(entry *lookup.Entry, claim admission.Key) bool {
	spec := manifest.Map(entry.Source.Content, "spec")
	isIdle := entry.Kind == "CronJob" || spec["replicas"] == int64(0) || spec["suspend"] == true
	return !isIdle && entry.Namespace == claim.Namespace && slices.Contains(admission.ClaimsOf(entry.Source), claim.Name)
}

// userOf returns an object whose pods now run with a claim, or nil.
func (s *syncing) userOf(claim admission.Key, isCounted func(*lookup.Entry) bool) *lookup.Entry {
	hasPods := func(kind admission.GroupKind, namespace string) bool {
		return namespace == claim.Namespace && (admission.IsWorkload(kind) || kind.Kind == "Pod")
	}
	for _, entry := range s.view.DeployedWhere(hasPods) {
		if mounts(entry, claim) && isCounted(entry) {
			return entry
		}
	}
	return nil
}

// awaitRelease refuses the deletion of a claim that pods hold, since it stays until they are gone.
func (s *syncing) awaitRelease(a *attempt) {
	lasts := func(entry *lookup.Entry) bool { return entry.Kind != "Job" }
	if user := s.userOf(a.entry.Key, lasts); user != nil {
		a.wait.Deny(health, "it is not deleted while the pods of "+user.String()+" use it; have them let go of it first")
	}
}

// awaitBinding refuses a new claim that is bound only for a pod, which it does not get in time.
func (s *syncing) awaitBinding(a *attempt) {
	claim := a.entry.Key
	if !s.bindsLate(a.entry) || s.bundle.Names(claim) && !s.Rebuild ||
		s.userOf(claim, func(*lookup.Entry) bool { return true }) != nil {
		return
	}
	const late = "its StorageClass binds it only for a pod, and "
	coming := slices.Clone(s.entries)
	for _, n := range s.arriving[admission.Later] {
		coming = append(coming, cmp.Or(n.after, n.before))
	}
	for _, entry := range coming {
		if when, isComing := s.coming[entry.Key]; isComing && mounts(entry, claim) {
			a.wait.Deny(health, late+entry.String()+" "+s.tooLate("comes", when))
			return
		}
	}
	// Unless it is plainly for a workload that has no pods now, an operator or another repository may bring one.
	isMeant := func(entry *lookup.Entry) bool { return slices.Contains(admission.ClaimsOf(entry.Source), claim.Name) }
	a.wait.Violation(health, slices.ContainsFunc(s.entries, isMeant),
		late+"nothing here runs one that uses it; add that, or have nothing wait for it", "")
}

func (s *syncing) bindsLate(claim *lookup.Entry) bool {
	spec := manifest.Map(claim.Source.Content, "spec")
	name, isNamed := spec["storageClassName"].(string)
	classes := s.view.All(admission.StorageClassKind)
	return spec["volumeName"] == nil && slices.ContainsFunc(classes, func(e *lookup.Entry) bool {
		isDefault := storageutil.IsDefaultAnnotation(metav1.ObjectMeta{Annotations: e.Source.Annotations()})
		return (e.Name == name || !isNamed && isDefault) && admission.BindsLate(e.Source)
	})
}
