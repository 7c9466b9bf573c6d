package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/gatekeeper"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/kyverno"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/native"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// keptPolicySets is how many sets of deployed policies a cluster keeps compiled.
const keptPolicySets = 16

// policies is a set of policies, compiled for each engine.
type policies struct {
	native  *native.Policies
	kyverno *kyverno.Policies
	// gatekeeper is one whole: in a deployed set it has the bundle's policies too.
	gatekeeper *gatekeeper.Policies
}

func (c *cluster) compile(ctx context.Context, objects []manifest.Object) (*policies, error) {
	var p policies
	var nativeErr, kyvernoErr error
	p.native, nativeErr = native.Compile(ctx, c.kinds, objects)
	p.kyverno, kyvernoErr = kyverno.Compile(ctx, objects)
	return &p, errors.Join(nativeErr, kyvernoErr)
}

// deployedPolicies compiles the policies that have been deployed to a view, or returns nil if there are
// none. They are a set of their own, so that none replaces, and no exception weakens, one of the bundle.
func (c *cluster) deployedPolicies(ctx context.Context, view *lookup.View) *policies {
	var objects []manifest.Object
	for _, entry := range view.DeployedWhere(func(kind admission.GroupKind, _ string) bool { return kind.IsEvaluated() }) {
		bundled := c.bundle.Find(entry.Key)
		if bundled != nil && reflect.DeepEqual(bundled.Source.Content["spec"], entry.Source.Content["spec"]) {
			continue
		}
		objects = append(objects, manifest.Object{Content: placed(entry.Source.Content, entry.Namespace)})
	}
	if len(objects) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(objects) // JSON values always encode.
	digest := sha256.Sum256(encoded)
	compiled, isKept := c.deployed.Get(digest)
	if !isKept {
		// Other batches may wait for it, so it does not end with this one.
		ctx := context.WithoutCancel(ctx)
		compiled = sync.OnceValue(func() *policies { return c.compileDeployed(ctx, objects) })
		c.deployed.Add(digest, compiled)
	}
	return compiled.(func() *policies)()
}

// compileSound compiles objects, with any companions that those need. It leaves out each policy that does
// not compile by itself, and tells why.
func (c *cluster) compileSound(
	ctx context.Context, objects []manifest.Object, companions func([]manifest.Object) []manifest.Object,
	tell func(manifest.Object, error),
) (*policies, error) {
	compiled, err := c.compile(ctx, slices.Concat(objects, companions(objects)))
	if err == nil || ctx.Err() != nil {
		return compiled, err
	}
	objects = slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool {
		if !admission.KindOf(object).IsPolicy() {
			return false
		}
		_, err := c.compile(ctx, []manifest.Object{object})
		if err != nil {
			tell(object, err)
		}
		return err != nil
	})
	return c.compile(ctx, slices.Concat(objects, companions(objects)))
}

// compileBundled fails on a policy that no cluster could hold. A snapshot shows that its cluster does hold
// it, under another version of its engine, so there it is only undecided.
func (c *cluster) compileBundled(ctx context.Context) (*policies, error) {
	if !slices.ContainsFunc(c.objects, admission.IsListing) {
		return c.compile(ctx, c.objects)
	}
	none := func([]manifest.Object) []manifest.Object { return nil }
	return c.compileSound(ctx, c.objects, none, func(policy manifest.Object, err error) {
		c.notes = append(c.notes, finding.Finding{
			Result: finding.Undecided, Policy: policy.Ref(),
			Message: "not evaluated: the cluster holds it, but the engine that signalbox links says: " + err.Error(),
		})
	})
}

func (c *cluster) compileDeployed(ctx context.Context, objects []manifest.Object) *policies {
	// One that does not compile is refused when it is sent, and judges nothing.
	compiled, err := c.compileSound(ctx, objects, c.companionsOf, func(manifest.Object, error) {})
	if err != nil {
		return nil
	}
	compiled.gatekeeper = c.bundled.gatekeeper.Beside(ctx, objects)
	return compiled
}

// companionsOf returns the bundle's objects that deployed policies work with: Kyverno's settings and
// exceptions, the policy of a deployed binding, and the bindings of a deployed policy.
func (c *cluster) companionsOf(deployed []manifest.Object) []manifest.Object {
	boundBy := func(binding manifest.Object) string {
		return strings.TrimSuffix(binding.Kind(), "Binding") + "/" + manifest.String(binding.Content, "spec", "policyName")
	}
	has, binds := map[string]bool{}, map[string]bool{}
	for _, object := range deployed {
		has[object.Ref()], binds[boundBy(object)] = true, true
	}
	var companions []manifest.Object
	for _, object := range c.objects {
		isPartner := object.Group() == admission.NativeGroup && (binds[object.Ref()] || has[boundBy(object)])
		if admission.IsKyvernoConfig(object) || (isPartner || object.Kind() == "PolicyException") && !has[object.Ref()] {
			companions = append(companions, object)
		}
	}
	return companions
}
