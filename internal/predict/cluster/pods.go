package cluster

import (
	"context"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/plugins"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// judgePod sends the pod that a workload's controller would make once the release is in.
// It returns nil for an object that makes no pods.
func (rel *release) judgePod(ctx context.Context, workload *request.Request) (*request.Request, error) {
	if workload.Kind.IsCustom() {
		return nil, nil
	}
	versioned, err := workload.Kind.Versioned(workload.GetObject(), workload.Kind.GVK)
	if err != nil {
		return nil, err
	}
	pod, controller := podOf(versioned.DeepCopyObject())
	sender := impersonate(serviceaccount.MakeUsername(metav1.NamespaceSystem, controller))
	if bare, ok := versioned.(*corev1.Pod); ok && workload.GetOldObject() == nil && plugins.RestrictsPods(rel.view) {
		// The release's own LimitRange or quota is applied first, so the pod meets it too.
		pod, sender = bare, rel.deployer
	}
	if pod == nil {
		return nil, nil
	}
	pod.TypeMeta, pod.Namespace = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, workload.GetNamespace()
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pod)
	if err != nil {
		return nil, err
	}
	kind, err := rel.view.Kinds.Kind(pod.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	chain, err := rel.laterChain()
	if err != nil {
		return nil, err
	}
	return rel.create(ctx, chain, kind, content, sender, workload), nil
}

// Stand-ins for the hashes and random suffixes that controllers choose.
const (
	templateHash = "7d9f8c6b5d"
	nameSuffix   = "-x7k2p"
)

// podOf returns a workload's first pod, and the service account of the controller that creates it.
func podOf(workload runtime.Object) (*corev1.Pod, string) {
	switch w := workload.(type) {
	case *appsv1.Deployment:
		replicaSet := &metav1.ObjectMeta{Name: w.Name + "-" + templateHash, UID: w.UID}
		return fromTemplate(&w.Spec.Template, replicaSet, "apps/v1", "ReplicaSet", map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: templateHash}), "replicaset-controller"
	case *appsv1.ReplicaSet:
		return fromTemplate(&w.Spec.Template, &w.ObjectMeta, "apps/v1", "ReplicaSet", nil), "replicaset-controller"
	case *corev1.ReplicationController:
		return fromTemplate(w.Spec.Template, &w.ObjectMeta, "v1", "ReplicationController", nil), "replication-controller"
	case *appsv1.DaemonSet:
		pod := fromTemplate(&w.Spec.Template, &w.ObjectMeta, "apps/v1", "DaemonSet", map[string]string{appsv1.DefaultDaemonSetUniqueLabelKey: templateHash})
		daemonutil.AddOrUpdateDaemonPodTolerations(&pod.Spec)
		return pod, "daemon-set-controller"
	case *appsv1.StatefulSet:
		return statefulPod(w), "statefulset-controller"
	case *batchv1.Job:
		return fromTemplate(&w.Spec.Template, &w.ObjectMeta, "batch/v1", "Job", nil), "job-controller"
	case *batchv1.CronJob:
		job := &metav1.ObjectMeta{Name: w.Name + "-29000000", UID: w.UID}
		return fromTemplate(&w.Spec.JobTemplate.Spec.Template, job, "batch/v1", "Job", map[string]string{
			batchv1.JobNameLabel: job.Name, "job-name": job.Name, batchv1.ControllerUidLabel: string(job.UID), "controller-uid": string(job.UID),
		}), "job-controller"
	}
	return nil, ""
}

func fromTemplate(template *corev1.PodTemplateSpec, owner *metav1.ObjectMeta, apiVersion, kind string, labels map[string]string) *corev1.Pod {
	const longestPrefix = 57
	pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: owner.Name[:min(len(owner.Name), longestPrefix)] + nameSuffix, GenerateName: owner.Name + "-",
		Labels: map[string]string{}, Annotations: template.Annotations, Finalizers: template.Finalizers,
		OwnerReferences: []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: owner.Name, UID: owner.UID, Controller: new(true), BlockOwnerDeletion: new(true)}},
	}}
	maps.Copy(pod.Labels, template.Labels)
	maps.Copy(pod.Labels, labels)
	return pod
}

// statefulPod has the labels that make a StatefulSet with a name over 52 characters run no pods.
func statefulPod(set *appsv1.StatefulSet) *corev1.Pod {
	name := set.Name + "-0"
	pod := fromTemplate(&set.Spec.Template, &set.ObjectMeta, "apps/v1", "StatefulSet", map[string]string{
		appsv1.StatefulSetRevisionLabel: set.Name + "-" + templateHash, appsv1.StatefulSetPodNameLabel: name, appsv1.PodIndexLabel: "0",
	})
	pod.Name, pod.Spec.Hostname, pod.Spec.Subdomain, pod.Spec.Volumes = name, name, set.Spec.ServiceName, nil
	claimed := map[string]bool{}
	for _, claim := range set.Spec.VolumeClaimTemplates {
		claimed[claim.Name] = true
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + name},
		}})
	}
	for _, volume := range set.Spec.Template.Spec.Volumes {
		if !claimed[volume.Name] {
			pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
		}
	}
	return pod
}
