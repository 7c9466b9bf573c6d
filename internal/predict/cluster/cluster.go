// Package cluster answers as a Kubernetes cluster would: it runs the stages of admission in the
// API server's order.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/kinds"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/kyverno"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/native"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/plugins"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// Names of the stages that are no policy or plugin.
const (
	schemaStage = "Schema"
	engineStage = "signalbox"
)

// cluster is one cluster's version and bundled objects, compiled.
type cluster struct {
	kinds       *catalog.Catalog
	bundled     *lookup.Bundle
	podSecurity *plugins.PodSecurity
	native      *native.Policies
	kyverno     *kyverno.Policies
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
	builtIn = builtIn.WithInstalled(kyverno.Definition).WithAssumed(kinds.Definition)
	c := &cluster{kinds: builtIn.WithDefinitions(bundled)}
	var bundledErr, podSecurityErr, nativeErr, kyvernoErr error
	c.bundled, bundledErr = lookup.NewBundle(c.kinds, bundled, isReadByPlugins)
	c.podSecurity, podSecurityErr = plugins.NewPodSecurity(version.Emulated())
	c.native, nativeErr = native.Compile(ctx, c.kinds, bundled)
	c.kyverno, kyvernoErr = kyverno.Compile(ctx, bundled)
	if err := errors.Join(bundledErr, podSecurityErr, nativeErr, kyvernoErr); err != nil {
		return nil, err
	}
	c.notes = slices.Concat(c.native.Orphans, c.kyverno.Notes())
	if version.Minor != version.Emulated() {
		c.notes = append(c.notes, finding.Finding{
			Result: finding.Warn, Policy: engineStage, Rule: "kube-version",
			Message: fmt.Sprintf("Kubernetes 1.%d is judged as 1.%d, the nearest version that can be emulated", version.Minor, version.Emulated()),
		})
	}
	return c, nil
}

// isReadByPlugins leaves out definitions, which are large and are decoded only when used.
func isReadByPlugins(object manifest.Object) bool {
	kind := admission.KindOf(object)
	return kind.IsLookedUp() && kind.Kind != "CustomResourceDefinition" && kind.Kind != "CompositeResourceDefinition"
}

func (c *cluster) APIVersions() []string { return c.kinds.APIVersions() }

func (c *cluster) Judge(ctx context.Context, batch admission.Batch) admission.Outcome {
	release := c.newRelease(batch)
	outcome := admission.Unjudged(batch.Objects, slices.Clone(c.notes)...)
	repeats := release.repeats()
	request.Parallel(len(batch.Objects), func(i int) {
		object := batch.Objects[i]
		resource, findings := release.judge(ctx, object)
		findings = append(findings, repeats[i]...)
		for j := range findings {
			findings[j].Resource, findings[j].Namespace = object.Ref(), resource.Namespace
		}
		outcome.Resources[i], outcome.ByObject[i] = resource, findings
	})
	return outcome
}
