package cluster

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// callWebhooks refuses a request that needs the answer of a deployed webhook whose Service is missing.
func (s *syncing) callWebhooks(ctx context.Context, r *request.Request) {
	ofKind := func(kind string) []*lookup.Entry {
		return s.view.All(admission.GroupKind{Group: admission.NativeGroup, Kind: kind})
	}
	for _, entry := range slices.Concat(ofKind("MutatingWebhookConfiguration"), ofKind("ValidatingWebhookConfiguration")) {
		if s.view.Deployed(entry.Key) == nil {
			continue
		}
		webhooks, isRead := s.webhooks[entry]
		if !isRead {
			webhooks, _ = request.WebhooksOf(entry.Source) // One that is not valid is refused when it is sent.
			s.webhooks[entry] = webhooks
		}
		for _, webhook := range webhooks {
			service := admission.Key{GroupKind: admission.ServiceKind, Namespace: webhook.Namespace, Name: webhook.Service}
			why := s.absence(service)
			if why == "" || webhook.FailsOpen {
				continue
			}
			if _, isAsked, _ := r.Calls(ctx, webhook); isAsked {
				r.Deny(request.Source{Policy: entry.Source.Ref(), Rule: webhook.Name},
					"the webhook "+webhook.Name+" cannot answer: "+service.String()+" "+why)
			}
		}
	}
}
