package native

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// foreign is a webhook: we can tell when it is asked, not what it says.
type foreign struct {
	source  request.Source
	webhook *request.Webhook
}

// compileForeign leaves out Kyverno's and Gatekeeper's own webhooks, which serve the policies that we run.
func compileForeign(ctx context.Context, bundled []manifest.Object) ([]foreign, error) {
	isForeign := func(object manifest.Object) bool {
		return request.IsWebhookConfiguration(object) && object.Labels()["webhook.kyverno.io/managed-by"] != "kyverno"
	}
	compiled, err := request.CompileEach(ctx, bundled, isForeign, func(object manifest.Object) ([]foreign, error) {
		webhooks, err := request.WebhooksOf(object)
		var all []foreign
		for _, webhook := range webhooks {
			if !admission.IsGatekeeperWebhook(webhook.Name) {
				all = append(all, foreign{request.Source{Policy: object.Ref(), Rule: webhook.Name}, webhook})
			}
		}
		return all, err
	})
	return slices.Concat(compiled...), err
}

// NameForeign reports each webhook that the cluster would ask about the request.
func (p *Policies) NameForeign(ctx context.Context, r *request.Request) {
	for _, f := range p.foreign {
		if _, isAsked, err := r.Calls(ctx, f.webhook); isAsked || err != nil {
			r.Undecided(f.source, true, "the webhook's answer")
		}
	}
}
