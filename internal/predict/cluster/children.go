package cluster

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
)

// Stand-ins for the hashes, times, nodes and random suffixes that controllers choose.
const (
	templateHash  = "7d9f8c6b5d"
	nameSuffix    = "-x7k2p"
	scheduledTime = "-29000000"
	someNode      = "node-1"
	someUID       = "00000000-0000-4000-8000-000000000000"
)

// owner is a workload, as its children know it.
type owner struct {
	metav1.OwnerReference
	namespace   string
	annotations map[string]string
}

func ownerOf(object metav1.Object, apiVersion, kind string) owner {
	return owner{metav1.OwnerReference{
		APIVersion: apiVersion, Kind: kind, Name: object.GetName(), UID: object.GetUID(),
		Controller: new(true), BlockOwnerDeletion: new(true),
	}, object.GetNamespace(), object.GetAnnotations()}
}

// child returns the metadata of one of the owner's children, whose name is cut to fit a limit.
func (o owner) child(suffix string, limit int, from metav1.ObjectMeta, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: o.Name[:min(len(o.Name), limit-len(suffix))] + suffix, Namespace: o.namespace,
		Labels: merged(from.Labels, labels), Annotations: from.Annotations,
		OwnerReferences: []metav1.OwnerReference{o.OwnerReference},
	}
}

func merged(weak, strong map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, weak)
	maps.Copy(all, strong)
	return all
}

// The limits on a name that is generated, and on any other.
const (
	maxGeneratedName = 63
	maxName          = 253
)

func podOf(by owner, template *corev1.PodTemplateSpec, labels map[string]string) *corev1.Pod {
	pod := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: by.child(nameSuffix, maxGeneratedName, template.ObjectMeta, labels), Spec: *template.Spec.DeepCopy(),
	}
	pod.GenerateName, pod.Finalizers = by.Name+"-", template.Finalizers
	return pod
}

// withClaims returns the claims of a pod's ephemeral volumes, and then the pod.
func withClaims(pod *corev1.Pod) []runtime.Object {
	var children []runtime.Object
	for _, volume := range pod.Spec.Volumes {
		if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			template := volume.Ephemeral.VolumeClaimTemplate
			by := ownerOf(pod, "v1", "Pod")
			by.UID = someUID
			children = append(children, &corev1.PersistentVolumeClaim{
				TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"},
				ObjectMeta: by.child("-"+volume.Name, maxName, template.ObjectMeta, nil), Spec: template.Spec,
			})
		}
	}
	return append(children, pod)
}

// isEphemeral reports whether a claim comes and goes with a pod.
func isEphemeral(claim runtime.Object) bool {
	object, err := meta.Accessor(claim)
	return err == nil && slices.ContainsFunc(object.GetOwnerReferences(), func(by metav1.OwnerReference) bool {
		return by.Kind == "Pod"
	})
}

// replicaSetOf has the labels of the pod template, and not those of its owner.
func replicaSetOf(by owner, w *workload, selector *metav1.LabelSelector, hashLabel string) *appsv1.ReplicaSet {
	hash := map[string]string{hashLabel: templateHash}
	set := &appsv1.ReplicaSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "ReplicaSet"},
		ObjectMeta: by.child("-"+templateHash, maxName, w.template.ObjectMeta, hash),
		Spec: appsv1.ReplicaSetSpec{
			Replicas: new(int32(w.replicas)), Template: *w.template.DeepCopy(),
			Selector: cmp.Or(selector.DeepCopy(), &metav1.LabelSelector{}),
		},
	}
	set.Annotations = maps.Clone(by.annotations)
	delete(set.Annotations, corev1.LastAppliedConfigAnnotation)
	set.Spec.Template.Labels, set.Spec.Selector.MatchLabels = set.Labels, merged(set.Spec.Selector.MatchLabels, hash)
	return set
}

func jobOf(cron *batchv1.CronJob) *batchv1.Job {
	template := cron.Spec.JobTemplate
	return &batchv1.Job{
		TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"},
		ObjectMeta: ownerOf(cron, "batch/v1", "CronJob").child(scheduledTime, maxName, template.ObjectMeta, nil),
		Spec:       template.Spec,
	}
}

func daemonPod(set *appsv1.DaemonSet) *corev1.Pod {
	labels := map[string]string{appsv1.DefaultDaemonSetUniqueLabelKey: templateHash}
	pod := podOf(ownerOf(set, "apps/v1", "DaemonSet"), &set.Spec.Template, labels)
	daemonutil.AddOrUpdateDaemonPodTolerations(&pod.Spec)
	pod.Spec.Affinity = daemonutil.ReplaceDaemonSetPodNodeNameNodeAffinity(pod.Spec.Affinity, someNode)
	return pod
}

// statefulChildren returns the claims of the first pod, and then the pod. It has the labels that make a
// StatefulSet with a name over 52 characters run no pods.
func statefulChildren(set *appsv1.StatefulSet) []runtime.Object {
	name := set.Name + "-0"
	pod := podOf(ownerOf(set, "apps/v1", "StatefulSet"), &set.Spec.Template, map[string]string{
		appsv1.StatefulSetRevisionLabel: set.Name + "-" + templateHash,
		appsv1.StatefulSetPodNameLabel:  name, appsv1.PodIndexLabel: "0",
	})
	pod.Name, pod.Spec.Hostname, pod.Spec.Subdomain, pod.Spec.Volumes = name, name, set.Spec.ServiceName, nil
	var children []runtime.Object
	claimed := map[string]bool{}
	for _, template := range set.Spec.VolumeClaimTemplates {
		claim := template.DeepCopy()
		claim.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
		claim.Name, claim.Namespace = template.Name+"-"+name, set.Namespace
		claim.Labels = merged(claim.Labels, set.Spec.Selector.MatchLabels)
		children, claimed[template.Name] = append(children, claim), true
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
	}
	for _, volume := range set.Spec.Template.Spec.Volumes {
		if !claimed[volume.Name] {
			pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
		}
	}
	return append(children, withClaims(pod)...)
}
