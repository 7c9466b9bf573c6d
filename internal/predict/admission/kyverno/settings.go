package kyverno

import (
	"fmt"

	"github.com/kyverno/kyverno/pkg/config"
	"github.com/kyverno/kyverno/pkg/engine/jmespath"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// installedSettings is what Kyverno's chart puts in its ConfigMap, less filters for subresources.
func installedSettings() map[string]string {
	filters := ""
	for _, namespace := range []string{"kyverno", "kube-system", "kube-public", "kube-node-lease"} {
		filters += "[*/*," + namespace + ",*]"
	}
	for _, kind := range []string{
		"Event", "Node", "APIService", "TokenReview", "SubjectAccessReview", "SelfSubjectAccessReview",
		"Binding", "ReplicaSet", "EphemeralReport", "ClusterEphemeralReport",
	} {
		filters += "[" + kind + ",*,*]"
	}
	for _, controller := range []string{"admission", "background", "cleanup", "reports"} {
		name := "kyverno:" + controller + "-controller"
		filters += fmt.Sprintf("[ClusterRole,*,%[1]s][ClusterRole,*,%[1]s:core][ClusterRole,*,%[1]s:additional]"+
			"[ClusterRoleBinding,*,%[1]s]", name)
	}
	return map[string]string{
		"resourceFilters": filters,
		"excludeGroups":   "system:nodes",
		"webhooks": `{"namespaceSelector":{"matchExpressions":[` +
			`{"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["kube-system","kyverno"]}]}}`,
	}
}

// settings is Kyverno's own configuration.
type settings struct {
	config.Configuration
	jmespath jmespath.Interface
	webhook  *request.Criteria
	// conditions are those of the shared webhooks, by whether they fail closed.
	conditions map[bool]request.WebhookConditions
}

func newSettings(bundled []manifest.Object) (*settings, error) {
	values, source := installedSettings(), manifest.Object{}
	for _, object := range bundled {
		if admission.IsKyvernoConfig(object) {
			values, source = manifest.StringMap(object.Content, "data"), object
		}
	}
	configuration := config.NewDefaultConfiguration(false)
	configuration.Load(&corev1.ConfigMap{Data: values})
	webhook := configuration.GetWebhook()
	criteria, err := request.NewCriteria(&registrationv1.MatchResources{
		NamespaceSelector: webhook.NamespaceSelector, ObjectSelector: webhook.ObjectSelector,
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %s: webhooks: %w; correct the selector", source.Position(), source.Ref(), err)
	}
	return &settings{
		Configuration: configuration, jmespath: jmespath.New(configuration), webhook: criteria,
		conditions: map[bool]request.WebhookConditions{
			true:  request.NewWebhookConditions(configuration.GetMatchConditions(), registrationv1.Fail),
			false: request.NewWebhookConditions(configuration.GetMatchConditions(), registrationv1.Ignore),
		},
	}, nil
}
