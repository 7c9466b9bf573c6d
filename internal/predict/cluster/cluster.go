// Package cluster answers as a Kubernetes cluster would: it runs the stages of admission in the
// API server's order, keeps what a sync's steps store, and runs the workloads' controllers.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/utils/lru"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/gatekeeper"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/kyverno"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/plugins"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/kinds"
)

// Names of the stages that are no policy or plugin.
const (
	schemaStage  = "Schema"
	engineStage  = "signalbox"
	missingStage = "Missing"
)

// cluster is one cluster's version and bundled objects, compiled.
type cluster struct {
	kinds       *catalog.Catalog
	objects     []manifest.Object
	bundle      *lookup.Bundle
	podSecurity *plugins.PodSecurity
	bundled     *policies
	// deployed keeps, by digest, a func() *policies for each set that releases have brought.
	deployed *lru.Cache
	// notes are findings about the cluster as a whole, which every batch gets.
	notes []finding.Finding
}

// Compile is an admission.Compile.
func Compile(ctx context.Context, kubeVersion string, bundled []manifest.Object) (admission.Judge, error) {
	version, err := admission.ParseAPIServer(kubeVersion)
	if err != nil {
		return nil, err
	}
	builtIn, err := catalog.Emulate(version)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(bundled, func(o manifest.Object) bool { return admission.KindOf(o).IsPolicy() }) {
		// With no policy to compile, there is a processor to spare.
		go catalog.LoadMergeRules()
	}
	builtIn = builtIn.WithInstalled(engineDefinition).WithAssumed(kinds.Definition)
	c := &cluster{kinds: builtIn.WithDefinitions(bundled)}
	c.objects, c.deployed = bundled, lru.New(keptPolicySets)
	var bundleErr, podSecurityErr, policiesErr, gatekeeperErr error
	c.bundle, bundleErr = lookup.NewBundle(c.kinds, bundled, isReadByPlugins)
	c.podSecurity, podSecurityErr = plugins.NewPodSecurity(version.Emulated())
	c.bundled, policiesErr = c.compileBundled(ctx)
	c.bundled.gatekeeper, gatekeeperErr = gatekeeper.Compile(ctx, bundled)
	if err := errors.Join(bundleErr, podSecurityErr, policiesErr, gatekeeperErr); err != nil {
		return nil, err
	}
	c.notes = slices.Concat(c.notes, c.bundled.native.Orphans, c.bundled.kyverno.Notes(), c.bundled.gatekeeper.Notes)
	if version.Minor != version.Emulated() {
		c.notes = append(c.notes, finding.Finding{
			Result: finding.Warn, Policy: engineStage, Rule: "kube-version",
			Message: fmt.Sprintf("Kubernetes 1.%d is judged as 1.%d, the nearest version that can be emulated",
				version.Minor, version.Emulated()),
		})
	}
	return c, nil
}

// engineDefinition returns the CRD of a policy engine's kind.
func engineDefinition(kind schema.GroupKind) (manifest.Object, bool) {
	if crd, found := gatekeeper.Definition(kind); found {
		return crd, true
	}
	return kyverno.Definition(kind)
}

// isReadByPlugins leaves out definitions, which are large and are decoded only when used.
func isReadByPlugins(object manifest.Object) bool {
	kind := admission.KindOf(object)
	return kind.IsLookedUp() && kind.Kind != "CustomResourceDefinition" && kind.Kind != "CompositeResourceDefinition"
}

func (c *cluster) APIVersions() []string { return c.kinds.APIVersions() }

func (c *cluster) Judge(ctx context.Context, batch admission.Batch) admission.Outcome {
	batch.Namespace = cmp.Or(batch.Namespace, "default")
	ctx, shelf := kyverno.WithShelf(ctx, batch.Replies)
	outcome := admission.Unjudged(batch.Objects, slices.Clone(c.notes)...)
	// The batch's schemas are its own, so it gets a cluster of its own.
	c = new(*c)
	c.bundle = c.bundle.WithSchemas(batch.Schemas)
	served := c.bundle.View().Kinds.WithDefinitions(everyObject(batch))
	entries := make([]*lookup.Entry, len(batch.Objects))
	for i, object := range batch.Objects {
		entries[i] = lookup.NewEntry(served, object, batch.Namespace)
		outcome.Resources[i].Namespace = entries[i].Namespace
	}
	if batch.Sync == nil {
		for i, v := range c.evaluate(ctx, batch, entries) {
			outcome.Resources[i].Admitted, outcome.ByObject[i] = v.admitted(), v.findings(batch.WarnOnPods)
		}
	} else if err := request.Guard(func() error {
		s := c.newSyncing(ctx, batch, served, entries)
		s.run(ctx)
		if s.tell(&outcome, batch.WarnOnPods); !batch.Sync.Rebuild {
			outcome.Pulls = s.pulls(ctx, batch.WarnOnPods)
		}
		return context.Cause(ctx)
	}); err != nil {
		return admission.Unjudged(batch.Objects, finding.Trouble(finding.StageEngine, err))
	}
	outcome.Asks = shelf.Asked()
	for i, repeat := range repeats(entries) {
		outcome.ByObject[i] = append(outcome.ByObject[i], repeat)
	}
	for i, findings := range outcome.ByObject {
		for j := range findings {
			findings[j].Resource, findings[j].Namespace = batch.Objects[i].Ref(), entries[i].Namespace
		}
	}
	return outcome
}

func senderOf(batch admission.Batch) user.Info {
	return impersonate(cmp.Or(batch.User.Name, admission.DefaultUser), batch.User.Groups...)
}

// everyObject returns all that a batch holds, with its own objects last.
func everyObject(batch admission.Batch) []manifest.Object {
	if batch.Sync == nil {
		return batch.Objects
	}
	var others []manifest.Object
	for _, neighbour := range batch.Sync.Neighbours {
		others = append(others, *cmp.Or(neighbour.After, neighbour.Before))
	}
	return slices.Concat(others, batch.Previous, batch.Objects)
}
