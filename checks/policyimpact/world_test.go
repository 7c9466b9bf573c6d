package policyimpact_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/checks/policyimpact"
	"github.com/signalbox-dev/signalbox/checks/policyvalidation"
	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/helm"
	"github.com/signalbox-dev/signalbox/internal/predict/worker"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/spawn"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

// colours judges by policies whose spec maps a colour to a result. The real engine is in internal/dev/e2e.
type colours []manifest.Object

func (colours) APIVersions() []string { return nil }

func (c colours) Judge(_ context.Context, batch admission.Batch) admission.Outcome {
	outcome := admission.Unjudged(batch.Objects)
	for i, object := range batch.Objects {
		outcome.Resources[i].Namespace = batch.Namespace
		colour := manifest.String(object.Content, "data", "colour")
		for _, policy := range c {
			if result := manifest.String(policy.Content, "spec", colour); result != "" {
				outcome.ByObject[i] = append(outcome.ByObject[i], finding.Finding{
					Result: finding.Result(result), Policy: policy.Ref(), Resource: object.Ref(), Message: "not " + colour, Namespace: batch.Namespace,
				})
			}
		}
	}
	return outcome
}

type judges struct{}

func (judges) Judge(_ context.Context, _ string, policies bundle.Bundle) (admission.Judge, error) {
	for _, policy := range policies.Objects {
		if manifest.Field(policy.Content, "spec", "invalid") != nil {
			return nil, errors.New(policy.Position() + ": does not compile")
		}
	}
	return colours(policies.Objects), nil
}

// pool is shared by the tests, whose program is its worker too.
var pool = worker.NewPool(worker.Options{})

func TestMain(m *testing.M) {
	if !slices.Equal(os.Args[1:], []string{spawn.Argument}) {
		os.Exit(m.Run())
	}
	compile := func(ctx context.Context, version string, objects []manifest.Object) (admission.Judge, error) {
		return judges{}.Judge(ctx, version, bundle.Bundle{Objects: objects})
	}
	if worker.Serve(render.Engines{helm.Engine()}, compile) != nil {
		os.Exit(1)
	}
}

func validator() predict.Validator {
	return predict.Validator{Runner: render.Engines{helm.Engine()}, Judges: judges{}}
}

func policy(spec string) string {
	return "# Colours.\napiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: colours}\nspec: {" + spec + "}\n"
}

// app is a repository whose environments, as cluster/name, have these colours.
func app(environments map[string]string) githubtest.Files {
	files := githubtest.Files{
		"cicd.yaml":              "deploy: {chart: {path: chart}}\n",
		"chart/Chart.yaml":       "apiVersion: v2\nname: app\nversion: 1.0.0\n",
		"chart/templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\ndata: {colour: {{ .Values.colour }}}\n",
	}
	for name, colour := range environments {
		files[name+"/values.yaml"] = "colour: " + colour + "\n"
	}
	return files
}

func with(files, more githubtest.Files) githubtest.Files {
	maps.Copy(files, more)
	return files
}

func newFleet(t *testing.T, settings config.PolicyValidation) (policyimpact.Fleet, *githubtest.Server) {
	t.Helper()
	hub := strict.Start(t, githubtest.Options{})
	client := strict.App(t, hub)
	checkers := func(github.Repo) predict.Checker {
		return worker.Checker{Pool: pool, Runner: pool, Decide: pool.Decide}
	}
	policies := broker.New(client, settings, checkers)
	check := policyvalidation.Check{Checkers: checkers, GitHub: client, Settings: settings, Broker: policies, Remote: func() render.Sources { return nil }}
	t.Cleanup(func() {
		for _, token := range hub.Tokens() {
			if !token.Revoked {
				t.Errorf("a token for %v is still alive", token.Repositories)
			}
		}
	})
	return policyimpact.Fleet{GitHub: client, Broker: policies, Checkers: checkers, Request: check.Request}, hub
}
