package deployer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// argoKinds is the order of kinds within a wave. Any other comes after them all.
var argoKinds = strings.Fields(`Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget
	ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim
	CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList
	RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment
	HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService`)

// rank is a kind's place among kinds, after them all if it is not one of them.
func rank(kinds []string, object manifest.Object) int {
	if index := slices.Index(kinds, object.Kind()); index >= 0 {
		return index
	}
	return len(kinds)
}

// kindOrder returns the indices of objects, with the kinds that others need first.
func kindOrder(objects []manifest.Object) []int {
	return sortedIndices(objects, func(a, b manifest.Object) int { return rank(argoKinds, a) - rank(argoKinds, b) })
}

func sortedIndices(objects []manifest.Object, compare func(a, b manifest.Object) int) []int {
	indices := make([]int, len(objects))
	for i := range indices {
		indices[i] = i
	}
	slices.SortStableFunc(indices, func(a, b int) int { return compare(objects[a], objects[b]) })
	return indices
}

// phase is a part of Argo CD's sync, in order.
type phase int

const (
	preSync phase = iota
	inSync
	postSync
	// outOfSync is for the hooks that a sync which succeeds does not run.
	outOfSync
)

var hookPhases = map[string]phase{
	"PreSync": preSync, "Sync": inSync, "PostSync": postSync,
	"pre-install": preSync, "pre-upgrade": preSync, "post-install": postSync, "post-upgrade": postSync,
}

func isArgoHook(object manifest.Object) bool {
	helmHook := annotation(object, manifest.HelmHookAnnotation)
	return annotation(object, manifest.ArgoHookAnnotation) != "" || helmHook != "" && helmHook != "crd-install"
}

// phasesOf returns the phases in which an object is sent, in order.
func phasesOf(object manifest.Object) []phase {
	if !isArgoHook(object) {
		return []phase{inSync}
	}
	events := listed(object, manifest.ArgoHookAnnotation)
	if len(events) == 0 {
		events = listed(object, manifest.HelmHookAnnotation)
	}
	var phases []phase
	for _, event := range events {
		if at, runs := hookPhases[event]; runs {
			phases = append(phases, at)
		}
	}
	if len(phases) == 0 {
		return []phase{outOfSync}
	}
	slices.Sort(phases)
	return slices.Compact(phases)
}

func waveOf(object manifest.Object) int {
	if wave, err := strconv.Atoi(annotation(object, "argocd.argoproj.io/sync-wave")); err == nil {
		return wave
	}
	return weightOf(object)
}

// moment is one wave of one phase.
type moment struct {
	phase phase
	wave  int
}

func (m moment) compare(other moment) int {
	return cmp.Or(cmp.Compare(m.phase, other.phase), cmp.Compare(m.wave, other.wave))
}

func (m moment) String() string {
	return fmt.Sprintf("%swave %d", [...]string{"PreSync ", "", "PostSync ", ""}[m.phase], m.wave)
}

// cure says how to have an object sent no later.
func (m moment) cure() string {
	if m.phase == preSync {
		return fmt.Sprintf("make it a PreSync hook of wave %d or lower", m.wave)
	}
	return fmt.Sprintf("give it sync-wave %d or lower", m.wave)
}

// task is a step, and when Argo CD takes it.
type task struct {
	moment
	step   admission.Step
	object manifest.Object
}

func compareTasks(a, b task) int {
	isKept := func(t task) int {
		if t.step.Verb == admission.Delete {
			return 0
		}
		return 1
	}
	return cmp.Or(a.compare(b.moment), isKept(a)-isKept(b),
		rank(argoKinds, a.object)-rank(argoKinds, b.object), cmp.Compare(a.object.Name(), b.object.Name()))
}

// SortForArgo puts objects in the order of their phases, waves, kinds and names.
func SortForArgo(objects []manifest.Object) {
	taskOf := func(o manifest.Object) task { return task{moment: moment{phasesOf(o)[0], waveOf(o)}, object: o} }
	slices.SortStableFunc(objects, func(a, b manifest.Object) int { return compareTasks(taskOf(a), taskOf(b)) })
}

// sortTasks also moves each Namespace and CRD ahead of the first task that needs it, whatever its wave.
func sortTasks(tasks []task, namespace string) {
	slices.SortStableFunc(tasks, compareTasks)
	firstNeed := map[admission.Key]moment{}
	for i, t := range tasks {
		if t.step.Verb == admission.Delete {
			continue
		}
		kind := admission.KindOf(t.object)
		provided := admission.NamespaceKey(t.object.Name())
		if defined := admission.DefinedBy(t.object); kind == admission.DefinitionKind && len(defined) > 0 {
			provided = admission.Key{GroupKind: defined[0]}
		} else if kind != admission.NamespaceKind {
			provided = admission.Key{}
		}
		if first, needed := firstNeed[provided]; needed {
			tasks[i].moment = first
		}
		needs := []admission.Key{{GroupKind: kind}, admission.NamespaceKey(cmp.Or(t.object.Namespace(), namespace))}
		for _, need := range needs {
			if _, seen := firstNeed[need]; !seen && kind != admission.NamespaceKind {
				firstNeed[need] = t.moment
			}
		}
	}
	slices.SortStableFunc(tasks, compareTasks)
}

// reverseWaves has prunes undo the waves from the last to the first.
func reverseWaves(prunes []task) {
	var waves []int
	for _, t := range prunes {
		waves = append(waves, t.wave)
	}
	slices.Sort(waves)
	waves = slices.Compact(waves)
	for i, t := range prunes {
		at, _ := slices.BinarySearch(waves, t.wave)
		prunes[i].wave = waves[len(waves)-1-at]
	}
}
