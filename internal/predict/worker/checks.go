package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/link"
)

// checks is the worker's side of a Checker. It keeps what the bundles that it has met hold and serve.
type checks struct {
	objects *lru.Cache[string, []manifest.Object]
	apis    *lru.Cache[bundleKey, served]
}

func newChecks() checks {
	return checks{newCache[string, []manifest.Object](keptBundles), newCache[bundleKey, served](remembered)}
}

// check is one errand under way. It is the sources and clusters of its own request.
type check struct {
	checks
	errand
	validator predict.Validator
	scope     render.Scope
	parent    link.Handler
	// fail ends the check where its caller has no way to hear of an error.
	fail context.CancelCauseFunc
}

func (cs checks) tasks() link.Topics {
	return link.Topics{
		taskCheck: cs.task(func(ctx context.Context, c *check) (any, error) {
			return fitted(c.validator.Check(ctx, c.Request))
		}),
		taskCompare: cs.task(func(ctx context.Context, c *check) (any, error) {
			return fitted(c.validator.ComparePolicies(ctx, c.Request, c.loader(askOldPolicies)))
		}),
		taskExplain: cs.task(func(ctx context.Context, c *check) (any, error) {
			return fitted(c.validator.Explain(ctx, c.Request.Change, resultOf(c.Result, nil)))
		}),
		taskRead: cs.task(func(ctx context.Context, c *check) (any, error) {
			return packed(c.validator.ReadPolicies(ctx, c.Place, c.scope))
		}),
		taskEdit: cs.task(func(ctx context.Context, c *check) (any, error) {
			edit, err := c.validator.EditPolicies(ctx, c.Request.Change, c.Place, c.scope.Sources)
			edit.Before, err = packed(edit.Before, err)
			edit.After, err = packed(edit.After, err)
			return edit, err
		}),
	}
}

func (cs checks) task(do func(context.Context, *check) (any, error)) link.Handler {
	return link.Answer(func(ctx context.Context, e errand, call link.Call) (link.Message, error) {
		c := &check{checks: cs, errand: e, parent: call.Back, scope: remoteScope(render.Scope{}, call)}
		ctx, c.fail = context.WithCancelCause(ctx)
		defer c.fail(nil)
		c.validator = predict.Validator{Runner: remoteRunner(call.Back), Judges: judges{decide: c.decide, apis: cs.apis}}
		c.Request.Head, c.Request.Base, c.Request.Tip = call.Tree(0), call.Tree(1), call.Tree(2)
		if e.HasSources {
			c.Request.Sources = c
		}
		if e.HasClusters {
			c.Request.Clusters = c
		}
		if e.HasRegistries {
			c.Request.Registries = c
		}
		result, err := do(ctx, c)
		return link.Message{Value: result}, cmp.Or(context.Cause(ctx), err)
	})
}

// fitted encodes a result, without its diffs if they would take it past what a parent accepts.
func fitted(result predict.Result) (json.RawMessage, error) {
	encoded, err := json.Marshal(plain(result))
	if err != nil || len(encoded) <= link.MaxValueBytes {
		return encoded, err
	}
	for _, environment := range result.Environments {
		for i := range environment.Changes {
			environment.Changes[i].Diff = ""
		}
	}
	tooLarge := fmt.Sprintf("larger than %d MiB", link.MaxValueBytes>>20)
	result.Notes = append(result.Notes, "The diffs are left out, since the report would be "+tooLarge+".")
	if encoded, err = json.Marshal(plain(result)); len(encoded) > link.MaxValueBytes {
		return nil, fmt.Errorf("the report is %s; split the change", tooLarge)
	}
	return encoded, err
}

func (c *check) decide(ctx context.Context, asked Case) ([]byte, error) {
	result, err := c.parent(ctx, asked.call())
	return result.Data, err
}

func (c *check) For(cluster string) render.Sources {
	return render.SourcesFunc(func(ctx context.Context, source render.Source) (render.Fetched, error) {
		return borrowFetched(link.Ask[render.Fetched](ctx, c.parent, askClusterFor, sourceFor{cluster, source}))
	})
}

func (c *check) Revision(ctx context.Context, name string) (*tree.Tree, error) {
	_, reply, err := link.Ask[struct{}](ctx, c.parent, askRevision, name)
	return reply.Tree(0), err
}

func (c *check) AppConfig(ctx context.Context) ([]byte, error) {
	reply, err := c.parent(ctx, link.Call{Topic: askAppConfig})
	return reply.Data, err
}

func (c *check) Settings(ctx context.Context, name string) layout.Cluster {
	settings, _, err := link.Ask[layout.Cluster](ctx, c.parent, askSettings, name)
	if err != nil {
		c.fail(fmt.Errorf("ask for the settings of cluster %q: %w", name, err))
	}
	return settings
}

func (c *check) Policies(ctx context.Context, name string) (bundle.Bundle, error) {
	return c.loader(askPolicies)(ctx, name)
}

func (c *check) loader(topic string) predict.LoadPolicies {
	return func(ctx context.Context, cluster string) (bundle.Bundle, error) {
		policies, _, err := link.Ask[bundle.Bundle](ctx, c.parent, topic, cluster)
		if err != nil || policies.Packed == nil {
			return policies, err
		}
		objects, known := c.objects.Get(policies.Digest)
		if !known {
			if objects, err = policies.Packed.Objects(); err != nil {
				return policies, err
			}
			c.objects.Add(policies.Digest, objects)
		}
		policies.Objects, policies.Packed = objects, nil
		return policies, nil
	}
}
