package gatekeeper

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

const (
	defaultNamespace = "gatekeeper-system"
	ignoreLabel      = admission.GatekeeperIgnoreLabel
)

// installation is how Gatekeeper is set up. What the bundle does not say is as in Gatekeeper's chart.
type installation struct {
	namespace                       string
	validation, mutation, exemption *request.Webhook
	// isRegistered says that the bundle has one of the webhooks.
	isRegistered bool
	// lacksMutators says that the mutating webhook is in a snapshot which did not look for mutators.
	lacksMutators bool
}

func installationOf(bundled []manifest.Object, listing admission.Listing) (installation, error) {
	registered := map[string]*request.Webhook{}
	var namespace string
	for _, object := range bundled {
		if admission.KindOf(object) == admission.GatekeeperConfigKind && object.Name() == configName {
			namespace = object.Namespace()
		}
		if !request.IsWebhookConfiguration(object) {
			continue
		}
		// The native engine reports a configuration that cannot be read.
		webhooks, _ := request.WebhooksOf(object)
		for _, webhook := range webhooks {
			if admission.IsGatekeeperWebhook(webhook.Name) {
				registered[webhook.Name] = webhook
			}
		}
	}
	if webhook := registered[admission.GatekeeperValidation]; webhook != nil {
		namespace = cmp.Or(webhook.Namespace, namespace)
	}
	isSnapshot := listing.IsComplete(admission.NamespaceKind)
	in := installation{
		namespace: cmp.Or(namespace, defaultNamespace), isRegistered: len(registered) > 0,
		lacksMutators: registered[admission.GatekeeperMutation] != nil && isSnapshot &&
			!listing.IsComplete(admission.AssignKind),
	}
	var errs []error
	find := func(name string) *request.Webhook {
		if registered[name] != nil {
			return registered[name]
		}
		if in.isRegistered && isSnapshot {
			return &request.Webhook{}
		}
		webhook, err := request.NewWebhook(in.defaultWebhook(name))
		errs = append(errs, err)
		return webhook
	}
	in.validation, in.mutation = find(admission.GatekeeperValidation), find(admission.GatekeeperMutation)
	in.exemption = find(admission.GatekeeperExemption)
	return in, errors.Join(errs...)
}

func (in *installation) defaultWebhook(name string) registrationv1.MutatingWebhook {
	selector := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{in.namespace}},
	}}
	if name != admission.GatekeeperExemption {
		unlabelled := metav1.LabelSelectorRequirement{Key: ignoreLabel, Operator: metav1.LabelSelectorOpDoesNotExist}
		selector.MatchExpressions = append(selector.MatchExpressions, unlabelled)
	}
	all := []string{"*"}
	return registrationv1.MutatingWebhook{
		Name: name, NamespaceSelector: selector,
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
			Rule:       registrationv1.Rule{APIGroups: all, APIVersions: all, Resources: all},
		}},
	}
}

// asks reports whether a webhook looks at the request, and in which version.
func (in *installation) asks(ctx context.Context, r *request.Request, webhook *request.Webhook) (request.Match, bool) {
	isOwnAccount := r.GetUserInfo().GetName() == "system:serviceaccount:"+in.namespace+":gatekeeper-admin"
	if isOwnAccount && webhook != in.exemption {
		return request.Match{}, false
	}
	sent, isAsked, err := r.Calls(ctx, webhook)
	if err != nil {
		source := request.Source{Policy: engine.Policy, Rule: webhook.Name}
		r.Undecided(source, true, "the API server's choice whether to ask this webhook: "+err.Error())
	}
	return sent, isAsked && err == nil
}

// checkExemption refuses the label that turns Gatekeeper off, but on a namespace that its arguments name.
func (in *installation) checkExemption(ctx context.Context, r *request.Request) {
	accessor, err := meta.Accessor(r.GetObject())
	if err != nil || !hasIgnoreLabel(accessor) {
		return
	}
	if _, isAsked := in.asks(ctx, r, in.exemption); !isAsked {
		return
	}
	source := request.Source{Policy: engine.Policy, Rule: admission.GatekeeperExemption}
	var controllers []manifest.Object
	for _, entry := range r.View.All(admission.DeploymentKind) {
		if admission.IsGatekeeperController(entry.Source) {
			controllers = append(controllers, entry.Source)
		}
	}
	exempts := func(controller manifest.Object) bool { return isExempt(r.GetName(), controller) }
	switch stored := r.StoredNamespace(); {
	case slices.ContainsFunc(controllers, exempts):
	case len(controllers) > 0:
		r.Deny(source, "Only exempt namespace can have the "+ignoreLabel+" label; start Gatekeeper with "+
			"--exempt-namespace="+r.GetName()+", or remove the label")
	case stored == nil || !hasIgnoreLabel(stored):
		r.Undecided(source, true, "Gatekeeper's Deployment, whose --exempt-namespace arguments say which namespaces "+
			"may have the label "+ignoreLabel)
	}
}

func hasIgnoreLabel(object metav1.Object) bool {
	_, has := object.GetLabels()[ignoreLabel]
	return has
}

func isExempt(namespace string, controller manifest.Object) bool {
	tests := map[string]func(name, value string) bool{
		"exempt-namespace":        func(name, value string) bool { return name == value },
		"exempt-namespace-prefix": strings.HasPrefix, "exempt-namespace-suffix": strings.HasSuffix,
	}
	for _, container := range manifest.Maps(admission.PodSpecOf(controller), "containers") {
		arguments := slices.Concat(manifest.Strings(container, "command"), manifest.Strings(container, "args"))
		for i, argument := range arguments {
			flag, value, isJoined := strings.Cut(strings.TrimLeft(argument, "-"), "=")
			if !isJoined && i+1 < len(arguments) {
				value = arguments[i+1]
			}
			if test := tests[flag]; test != nil && test(namespace, value) {
				return true
			}
		}
	}
	return false
}
