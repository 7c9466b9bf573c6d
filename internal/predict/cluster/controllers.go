package cluster

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// workload is what a controller makes of an object.
type workload struct {
	// children are the objects that it sends: one of each, though there may be many alike.
	children []runtime.Object
	template *corev1.PodTemplateSpec
	replicas int64
	// kept is how many pods must be available while new ones replace the old.
	kept int64
	// doubles says that all old pods stay until all new ones run, and frozen that they are not replaced.
	doubles, frozen bool
	// finishes says that its pods end by themselves, and scheduled that they come at some later time.
	finishes, scheduled bool
	// sender is the user that the controller runs as.
	sender string
}

// controller is a workload's controller. Its function returns nil, and may say why, if it makes nothing.
type controller struct {
	namespace, account string
	control            func(s *server, answer *request.Answer, object runtime.Object) *workload
}

// controllers has the controller of each kind that has children.
var controllers = map[admission.GroupKind]controller{
	{Group: "apps", Kind: "Deployment"}:  inKubernetes("deployment-controller", controlDeployment),
	{Group: "apps", Kind: "ReplicaSet"}:  inKubernetes("replicaset-controller", controlReplicaSet),
	{Group: "apps", Kind: "StatefulSet"}: inKubernetes("statefulset-controller", controlStatefulSet),
	{Group: "apps", Kind: "DaemonSet"}:   inKubernetes("daemon-set-controller", controlDaemonSet),
	{Group: "batch", Kind: "Job"}:        inKubernetes("job-controller", controlJob),
	{Group: "batch", Kind: "CronJob"}:    inKubernetes("cronjob-controller", controlCronJob),
	{Kind: "ReplicationController"}:      inKubernetes("replication-controller", controlReplication),
	admission.RolloutKind:                {"argo-rollouts", "argo-rollouts", controlRollout},
}

func inKubernetes[T runtime.Object](account string, control func(T) *workload) controller {
	return controller{"kube-system", account, func(_ *server, _ *request.Answer, object runtime.Object) *workload {
		return control(object.(T))
	}}
}

// workloadOf returns what its controller makes of an object, or nil.
func (s *server) workloadOf(answer *request.Answer, kind *catalog.Kind, object runtime.Object) *workload {
	key := admission.Key{GroupKind: admission.GroupKind(kind.GVK.GroupKind())}
	c, isControlled := controllers[key.GroupKind]
	if !isControlled || object == nil {
		return nil
	}
	versioned, err := kind.Versioned(object, kind.GVK)
	if err != nil {
		answer.Fail(request.Source{Policy: engineStage}, err)
		return nil
	}
	made := c.control(s, answer, versioned.DeepCopyObject())
	if made == nil {
		return nil
	}
	made.sender = serviceaccount.MakeUsername(c.namespace, c.account)
	// An autoscaler leaves alone what has been scaled to nothing.
	if named, err := meta.Accessor(versioned); err == nil && made.replicas > 0 {
		key.Namespace, key.Name = named.GetNamespace(), named.GetName()
		made.replicas = max(made.replicas, s.leastReplicas(key))
	}
	return made
}

// offspring sends a workload's children, and theirs, until one is refused.
func (s *server) offspring(made *workload, send func(sending) *request.Request) ([]*request.Request, error) {
	var sent []*request.Request
	for _, child := range made.children {
		kind, err := s.view.Kinds.Kind(child.GetObjectKind().GroupVersionKind())
		if err != nil {
			return nil, err
		}
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(child)
		if err != nil {
			return nil, fmt.Errorf("make its %s: %w", kind.GVK.Kind, err)
		}
		r := send(sending{kind: kind, content: content, sender: impersonate(made.sender)})
		if sent = append(sent, r); r.Refused() {
			break
		}
		if next := s.workloadOf(&r.Answer, kind, r.GetObject()); next != nil {
			below, err := s.offspring(next, send)
			return append(sent, below...), err
		}
	}
	return sent, nil
}

func countOf(replicas *int32) int64 { return int64(*cmp.Or(replicas, new(int32(1)))) }

// keptOf is how many pods a rolling update keeps available.
func keptOf(replicas int64, maxSurge, maxUnavailable *intstr.IntOrString) int64 {
	quarter := new(intstr.FromString("25%"))
	// What is no number or percentage counts as none.
	surge, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(maxSurge, quarter), int(replicas), true)
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(maxUnavailable, quarter), int(replicas), false)
	if surge == 0 {
		unavailable = max(unavailable, 1)
	}
	return max(replicas-int64(unavailable), 0)
}

func controlDeployment(d *appsv1.Deployment) *workload {
	w := &workload{template: &d.Spec.Template, replicas: countOf(d.Spec.Replicas), frozen: d.Spec.Paused}
	if rolling := d.Spec.Strategy.RollingUpdate; rolling != nil {
		w.kept = keptOf(w.replicas, rolling.MaxSurge, rolling.MaxUnavailable)
	}
	owner := ownerOf(d, "apps/v1", "Deployment")
	w.children = []runtime.Object{replicaSetOf(owner, w, d.Spec.Selector, appsv1.DefaultDeploymentUniqueLabelKey)}
	return w
}

func controlReplicaSet(set *appsv1.ReplicaSet) *workload {
	return replicating(ownerOf(set, "apps/v1", "ReplicaSet"), &set.Spec.Template, set.Spec.Replicas)
}

func controlReplication(c *corev1.ReplicationController) *workload {
	return replicating(ownerOf(c, "v1", "ReplicationController"), c.Spec.Template, c.Spec.Replicas)
}

func replicating(by owner, template *corev1.PodTemplateSpec, replicas *int32) *workload {
	children := withClaims(podOf(by, template, nil))
	return &workload{children: children, template: template, replicas: countOf(replicas), frozen: true}
}

func controlStatefulSet(set *appsv1.StatefulSet) *workload {
	w := &workload{children: statefulChildren(set), template: &set.Spec.Template, replicas: countOf(set.Spec.Replicas)}
	strategy := set.Spec.UpdateStrategy
	w.frozen = strategy.Type == appsv1.OnDeleteStatefulSetStrategyType ||
		strategy.RollingUpdate != nil && strategy.RollingUpdate.Partition != nil &&
			int64(*strategy.RollingUpdate.Partition) >= max(w.replicas, 1)
	return w
}

// controlDaemonSet counts one node, since only the cluster knows how many there are.
func controlDaemonSet(set *appsv1.DaemonSet) *workload {
	return &workload{
		children: withClaims(daemonPod(set)), template: &set.Spec.Template, replicas: 1,
		frozen: set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType,
	}
}

// controlJob counts one pod, since a Job gets through one at a time.
func controlJob(job *batchv1.Job) *workload {
	w := replicating(ownerOf(job, "batch/v1", "Job"), &job.Spec.Template, job.Spec.Parallelism)
	if mode := job.Spec.CompletionMode; mode != nil && *mode == batchv1.IndexedCompletion {
		pod := w.children[len(w.children)-1].(*corev1.Pod)
		index := map[string]string{batchv1.JobCompletionIndexAnnotation: "0"}
		pod.Labels, pod.Annotations = merged(pod.Labels, index), merged(pod.Annotations, index)
		pod.Spec.Hostname = job.Name + "-0"
	}
	if w.replicas, w.finishes = min(w.replicas, 1), true; job.Spec.Suspend != nil && *job.Spec.Suspend {
		w.replicas = 0
	}
	return w
}

func controlCronJob(cron *batchv1.CronJob) *workload {
	w := &workload{children: []runtime.Object{jobOf(cron)}, template: &cron.Spec.JobTemplate.Spec.Template, replicas: 1}
	if w.finishes, w.scheduled = true, true; cron.Spec.Suspend != nil && *cron.Spec.Suspend {
		w.replicas = 0
	}
	return w
}
