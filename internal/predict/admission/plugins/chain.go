// Package plugins runs the admission plugins that an API server has switched on by default.
package plugins

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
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

// chain is the plugins, and the objects that they look up. It serves one request at a time.
type chain struct {
	state   *state
	plugins []admission.Interface
}

// chains keeps each idle *chain, since starting the plugins costs more than most requests.
var chains sync.Pool

func newChain() (*chain, error) {
	state := &state{informers: informers.NewSharedInformerFactory(client{}, 0)}
	setUp := initializer.New(client{}, nil, state.informers, nil, utilfeature.DefaultFeatureGate, nil, nil, nil)
	registry := admission.NewPlugins()
	started := &chain{state: state}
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
		started.plugins = append(started.plugins, plugin)
	}
	return started, nil
}

// Mutate lets the plugins change the object, or refuse it.
func Mutate(ctx context.Context, r *request.Request) {
	r.MutateInPlace(func() {
		each(r, func(plugin admission.Interface) error {
			if mutator, ok := plugin.(admission.MutationInterface); ok && !r.Refused() {
				return mutator.Admit(ctx, r.Attributes, r.Kind.Types)
			}
			return nil
		})
	})
}

// Validate lets the plugins refuse the finished object.
func Validate(ctx context.Context, r *request.Request) {
	each(r, func(plugin admission.Interface) error {
		if validator, ok := plugin.(admission.ValidationInterface); ok {
			return validator.Validate(ctx, r.Attributes, r.Kind.Types)
		}
		return nil
	})
}

func each(r *request.Request, run func(admission.Interface) error) {
	c, isStarted := chains.Get().(*chain)
	var err error
	if !isStarted {
		c, err = newChain()
	}
	if err == nil {
		defer chains.Put(c)
		err = c.state.load(r)
	}
	if err != nil {
		r.Fail(request.Source{Policy: "signalbox"}, err)
		return
	}
	for i, plugin := range c.plugins {
		if !plugin.Handles(r.GetOperation()) {
			continue
		}
		source := request.Source{Policy: ordered[i].name}
		if class := c.state.unknownClass(source.Policy, r); class != "" {
			r.Undecided(source, true, class+", which is not in the policy bundle")
		} else if err := run(plugin); err != nil {
			r.Deny(source, request.Reason(err.Error()))
		}
	}
}
