// Package plugins runs the admission plugins that an API server has switched on by default.
package plugins

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/subjectrestriction"
	"k8s.io/kubernetes/plugin/pkg/admission/defaulttolerationseconds"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"
	"k8s.io/kubernetes/plugin/pkg/admission/network/defaultingressclass"
	"k8s.io/kubernetes/plugin/pkg/admission/nodetaint"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/runtimeclass"
	"k8s.io/kubernetes/plugin/pkg/admission/serviceaccount"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/persistentvolume/resize"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/storageclass/setdefault"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/storageobjectinuseprotection"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// ordered is in the API server's order.
var ordered = []struct {
	name     string
	register func(*admission.Plugins)
}{
	{limitranger.PluginName, limitranger.Register},
	{serviceaccount.PluginName, serviceaccount.Register},
	{nodetaint.PluginName, nodetaint.Register},
	{priority.PluginName, priority.Register},
	{defaulttolerationseconds.PluginName, defaulttolerationseconds.Register},
	{setdefault.PluginName, setdefault.Register},
	{storageobjectinuseprotection.PluginName, storageobjectinuseprotection.Register},
	{resize.PluginName, resize.Register},
	{runtimeclass.PluginName, runtimeclass.Register},
	{subjectrestriction.PluginName, subjectrestriction.Register},
	{defaultingressclass.PluginName, defaultingressclass.Register},
}

// Chain is the plugins, looking at one state of a cluster. It is safe for concurrent use.
type Chain struct {
	state   *state
	plugins []admission.Interface
}

// NewChain looks at the cluster as a release finds it or, with afterRelease, as it leaves it.
func NewChain(view *lookup.View, afterRelease bool) (*Chain, error) {
	state, err := newState(view, afterRelease)
	if err != nil {
		return nil, err
	}
	setUp := initializer.New(client{}, nil, state.informers, nil, utilfeature.DefaultFeatureGate, nil, nil, nil)
	registry := admission.NewPlugins()
	chain := &Chain{state: state}
	for _, entry := range ordered {
		entry.register(registry)
		plugin, err := registry.InitPlugin(entry.name, nil, setUp)
		if err != nil {
			return nil, fmt.Errorf("start admission plugin %s: %w", entry.name, err)
		}
		// The informers are filled by hand and never started.
		if waiting, ok := plugin.(interface{ SetReadyFunc(admission.ReadyFunc) }); ok {
			waiting.SetReadyFunc(func() bool { return true })
		}
		chain.plugins = append(chain.plugins, plugin)
	}
	return chain, nil
}

// Mutate lets the plugins change the object, or refuse it.
func (c *Chain) Mutate(ctx context.Context, r *request.Request) {
	r.MutateInPlace(func() {
		c.each(r, func(plugin admission.Interface) error {
			if mutator, ok := plugin.(admission.MutationInterface); ok && !r.Refused() {
				return mutator.Admit(ctx, r.Attributes, r.Kind.Types)
			}
			return nil
		})
	})
}

// Validate lets the plugins refuse the finished object.
func (c *Chain) Validate(ctx context.Context, r *request.Request) {
	c.each(r, func(plugin admission.Interface) error {
		if validator, ok := plugin.(admission.ValidationInterface); ok {
			return validator.Validate(ctx, r.Attributes, r.Kind.Types)
		}
		return nil
	})
}

func (c *Chain) each(r *request.Request, run func(admission.Interface) error) {
	for i, plugin := range c.plugins {
		if !plugin.Handles(r.GetOperation()) {
			continue
		}
		source := request.Source{Policy: ordered[i].name}
		if class := c.state.unknownClass(source.Policy, r); class != "" {
			r.Undecided(source, true, class+", which is not among the standing objects")
		} else if err := run(plugin); err != nil {
			r.Deny(source, reason(err.Error()))
		}
	}
}

// reason drops the opening words of a refusal, which only repeat the object's name.
func reason(refusal string) string {
	if _, why, found := strings.Cut(refusal, " is forbidden: "); found {
		return why
	}
	return refusal
}
