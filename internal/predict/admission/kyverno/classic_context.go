package kyverno

import (
	"context"

	"github.com/go-logr/logr"
	kyvernov1 "github.com/kyverno/kyverno/api/kyverno/v1"
	engineapi "github.com/kyverno/kyverno/pkg/engine/api"
	enginecontext "github.com/kyverno/kyverno/pkg/engine/context"
	"github.com/kyverno/kyverno/pkg/engine/factories"
	"github.com/kyverno/kyverno/pkg/engine/jmespath"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// contextLoader loads the context entries of rules, and keeps what each rule needed from outside.
type contextLoader struct {
	r *request.Request
	// rule is the one being evaluated: the engine asks for a loader as it starts on each.
	rule  string
	needs map[string]string
	// skippedLog has the rules that verified a signature without the transparency log that they want.
	skippedLog map[string]bool
}

func (l *contextLoader) forRule(policy kyvernov1.PolicyInterface, rule kyvernov1.Rule) engineapi.ContextLoader {
	l.endRule()
	l.rule = rule.Name
	return offlineLoader{l.r, factories.DefaultContextLoaderFactory(configMaps{l.r})(policy, rule)}
}

func (l *contextLoader) endRule() {
	// What is needed before the first rule, such as a conversion, is charged to it.
	if l.rule == "" {
		return
	}
	if needs := l.r.TakeNeeds(); needs != "" {
		if l.needs == nil {
			l.needs = map[string]string{}
		}
		l.needs[l.rule] = needs
	}
}

// takeNeeds ends a policy, and returns what its rules needed, by rule.
func (l *contextLoader) takeNeeds() map[string]string {
	l.endRule()
	l.r.TakeNeeds()
	needs := l.needs
	l.rule, l.needs = "", nil
	return needs
}

// offlineLoader keeps from Kyverno's loader the entries that would call out, or be dropped in silence.
type offlineLoader struct {
	r     *request.Request
	inner engineapi.ContextLoader
}

func (l offlineLoader) Load(
	ctx context.Context, jp jmespath.Interface, raw engineapi.RawClient, _ engineapi.RegistryClientFactory,
	entries []kyvernov1.ContextEntry, values enginecontext.Interface,
) error {
	for i, entry := range entries {
		var err error
		switch {
		case entry.APICall != nil && entry.APICall.URLPath == "":
			err = l.deferNeed(values, entry.Name, "an HTTP call to a service")
		case entry.GlobalReference != nil:
			err = l.deferNeed(values, entry.Name, "the global context entry "+entry.GlobalReference.Name)
		default:
			err = l.inner.Load(ctx, jp, raw, readers{l.r}, entries[i:i+1], values)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// deferNeed makes the rule undecided only if it goes on to read the entry.
func (l offlineLoader) deferNeed(values enginecontext.Interface, name, what string) error {
	deferred, err := enginecontext.NewDeferredLoader(name, neededEntry{l.r, what}, logr.Discard())
	if err != nil {
		return err
	}
	return values.AddDeferredLoader(deferred)
}

type neededEntry struct {
	r    *request.Request
	what string
}

func (e neededEntry) LoadData() error { return e.r.Need(e.what) }
func (neededEntry) HasLoaded() bool   { return false }

type configMaps struct{ r *request.Request }

func (c configMaps) Get(_ context.Context, namespace, name string) (*corev1.ConfigMap, error) {
	content, err := c.r.View.Get(schema.GroupKind{Kind: "ConfigMap"}, namespace, name)
	if err != nil {
		return nil, c.r.Note(err)
	}
	configMap := &corev1.ConfigMap{}
	return configMap, runtime.DefaultUnstructuredConverter.FromUnstructured(content, configMap)
}
