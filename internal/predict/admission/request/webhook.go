package request

import (
	"context"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
)

// Webhook says which requests the API server sends to a webhook.
type Webhook struct {
	Name string
	// Namespace and Service name the webhook's service, if it has one.
	Namespace, Service     string
	Reinvocable, FailsOpen bool
	// criteria is nil for a webhook with no rules, which is never asked.
	criteria   *Criteria
	conditions WebhookConditions
}

// IsWebhookConfiguration reports whether the object registers webhooks of either kind.
func IsWebhookConfiguration(object manifest.Object) bool {
	return object.Is(registrationv1.GroupName, "ValidatingWebhookConfiguration") ||
		object.Is(registrationv1.GroupName, "MutatingWebhookConfiguration")
}

// WebhooksOf reads a webhook configuration of either kind.
func WebhooksOf(object manifest.Object) ([]*Webhook, error) {
	// A validating webhook has no field that a mutating one lacks.
	var configuration registrationv1.MutatingWebhookConfiguration
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Content, &configuration); err != nil {
		return nil, err
	}
	webhooks := make([]*Webhook, len(configuration.Webhooks))
	for i, registered := range configuration.Webhooks {
		var err error
		if webhooks[i], err = NewWebhook(registered); err != nil {
			return nil, err
		}
	}
	return webhooks, nil
}

// NewWebhook parses a webhook's selectors.
func NewWebhook(registered registrationv1.MutatingWebhook) (*Webhook, error) {
	again := registered.ReinvocationPolicy
	webhook := &Webhook{
		Name: registered.Name, Reinvocable: again != nil && *again == registrationv1.IfNeededReinvocationPolicy,
		conditions: NewWebhookConditions(registered.MatchConditions, registrationv1.Fail),
	}
	if service := registered.ClientConfig.Service; service != nil {
		webhook.Namespace, webhook.Service = service.Namespace, service.Name
	}
	webhook.FailsOpen = registered.FailurePolicy != nil && *registered.FailurePolicy == registrationv1.Ignore
	if len(registered.Rules) == 0 {
		return webhook, nil
	}
	resources := &registrationv1.MatchResources{
		NamespaceSelector: registered.NamespaceSelector, ObjectSelector: registered.ObjectSelector,
		MatchPolicy: registered.MatchPolicy,
	}
	for _, rule := range registered.Rules {
		named := registrationv1.NamedRuleWithOperations{RuleWithOperations: rule}
		resources.ResourceRules = append(resources.ResourceRules, named)
	}
	var err error
	webhook.criteria, err = NewCriteria(resources)
	return webhook, err
}

// Calls reports whether the API server sends the request to the webhook, and in which version.
// An error means that this cannot be told.
func (r *Request) Calls(ctx context.Context, webhook *Webhook) (Match, bool, error) {
	if webhook.criteria == nil || r.ConfiguresAdmission() {
		return Match{}, false, nil
	}
	match, matches, err := r.Matches(webhook.criteria)
	if matches && err == nil {
		matches, err = r.Meets(ctx, webhook.conditions, match.Kind)
	}
	if needs := r.TakeNeeds(); needs != "" {
		return match, false, &lookup.UnknownError{What: needs}
	}
	return match, matches, err
}

// CoversNamespace reports whether the webhook is asked in a namespace with these labels.
func (w *Webhook) CoversNamespace(labels map[string]string) bool {
	return w.criteria != nil && w.criteria.CoversNamespace(labels)
}
