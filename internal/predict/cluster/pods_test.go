package cluster_test

import (
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

const privileged = "securityContext: {privileged: true}"

func TestEachWorkloadIsAdmittedWhileItsPodsAreRefused(t *testing.T) {
	judge := compile(t, namespace("default", "pod-security.kubernetes.io/enforce: baseline"))
	template := "template: {spec: {restartPolicy: Never, containers: [{name: a, image: a, " + privileged + "}]}}"
	for _, object := range []string{
		workload("Deployment", "a", "", privileged), workload("StatefulSet", "a", "", privileged),
		workload("DaemonSet", "a", "", privileged), workload("ReplicaSet", "a", "", privileged),
		"{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {" + template + "}}",
		`{apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {schedule: "@daily", jobTemplate: {spec: {` + template + "}}}}",
	} {
		expect(t, create(t, judge, object), "yes", "deny PodSecurity baseline:latest | its pods would be refused: violates PodSecurity")
		lowered := judge.Judge(t.Context(), admission.Batch{Objects: parse(t, object), WarnOnPods: true})
		expect(t, lowered, "yes", "warn PodSecurity | its pods would be refused")
	}
}

func TestPodsMeetWhatTheirOwnReleaseBrings(t *testing.T) {
	judge, large := compile(t), `resources: {limits: {cpu: "4"}}`
	limits := `{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, max: {cpu: "2"}}]}}`
	quota := `{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {limits.memory: 1Gi}}}`
	expect(t, create(t, judge, limits, workload("Deployment", "a", "", large)), "yes yes", "deny LimitRanger | maximum cpu usage per Container is 2")
	expect(t, create(t, judge, limits, "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a, "+large+"}]}}"), "yes yes", "deny LimitRanger")
	expect(t, create(t, judge, quota, workload("Deployment", "a", "", "")), "yes yes", "deny ResourceQuota q | must specify limits.memory")
	expect(t, create(t, judge, quota, workload("Deployment", "a", "", "resources: {limits: {memory: 1Gi}}")), "yes yes")
	expect(t, create(t, judge, namespace("default", "pod-security.kubernetes.io/enforce: baseline"), workload("Deployment", "a", "", privileged)), "yes yes", "deny PodSecurity")
}

func TestPodsAreSentByTheirController(t *testing.T) {
	judge := compile(t, nativePolicy(matching("", "pods")+
		`, validations: [{expression: "false", messageExpression: "request.userInfo.username + ' for ' + object.metadata.ownerReferences[0].kind"}]`, "validationActions: [Deny]"))
	expect(t, create(t, judge, workload("Deployment", "a", "", "")), "yes", "deny | kube-system:replicaset-controller for ReplicaSet")
}

func TestAStatefulSetsPodsHaveItsClaimsAndLabels(t *testing.T) {
	judge := compile(t)
	claims := "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
	expect(t, create(t, judge, workload("StatefulSet", "a", claims, "volumeMounts: [{name: data, mountPath: /data}]")), "yes")
	expect(t, create(t, judge, workload("StatefulSet", strings.Repeat("a", 53), "", "")), "yes", "deny Schema validation | its pods would be refused: metadata.labels")
}

func TestAnAuditedRuleWarnsOnceForAWorkloadAndItsPods(t *testing.T) {
	judge := compile(t, classicPolicy("ClusterPolicy", "Pod", "validate: {deny: {}}"))
	expect(t, create(t, judge, workload("Deployment", "a", "", "")), "yes", "warn ClusterPolicy/p autogen-r")
}
