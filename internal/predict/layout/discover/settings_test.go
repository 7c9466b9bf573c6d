package discover_test

import (
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/discover"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/settings"
)

func mixed() files {
	return files{
		"root.yaml": application("root", "path: apps"), "apps/all.yaml": application("web", "path: web") + application("db", "path: db"),
		"web/a.yaml": configMap("a"), "db/a.yaml": configMap("a"), "examples/one/a.yaml": configMap("a"), "examples/two/a.yaml": configMap("a"),
	}
}

func configured(text string) files { return mixed().with(files{settings.File: text}) }

func basedOn(base files) func(*layout.Repository) {
	return func(repo *layout.Repository) { repo.Trusted = tree.Of(base) }
}

func TestSettingsListAndExclude(t *testing.T) {
	find(t, configured("exclude: [examples, 'd*']")).are("root", "web").notes("Left out by .signalbox.yaml: db, examples")
	find(t, configured("exclude: ['examples/t*']")).are("db", "examples/one", "root", "web")
	find(t, configured("onlyListed: true\nenvironments: [{name: web}, {name: all, path: examples}]")).are("all", "web").env("all").sends("ConfigMap/a ConfigMap/a")
	find(t, configured("onlyListed: true\nenvironments: [{name: root}]")).are("db", "root", "web")
	find(t, configured("environments: [{path: typo}]")).fails("typo", "does not exist")
}

func TestSettingsMapToClusters(t *testing.T) {
	found := find(t, configured("environments: [{name: db, cluster: data, user: admin}, {name: '{root,db}', cluster: hub}, {name: 'examples/*', cluster: lab}]"))
	for name, want := range map[string]string{"db": "data admin", "root": "hub ", "web": "hub ", "examples/one": "lab "} {
		environment := found.env(name)
		environment.is("cluster and user", environment.Cluster+" "+environment.User.Name, want).is("installation", environment.Installation, "")
	}
}

func TestAChangeCannotSetItsOwnSettings(t *testing.T) {
	all := []string{"db", "examples/one", "examples/two", "root", "web"}
	find(t, configured("exclude: ['**']"), basedOn(mixed())).are(all...).notes("read from the base branch")
	find(t, mixed(), basedOn(configured("exclude: [examples]"))).are("db", "root", "web")
	find(t, configured("exclude: 1"), basedOn(mixed())).are(all...).notes("every check will fail")
	find(t, configured("exclude: ['**']"), basedOn(configured("exclude: 1"))).are(all...).notes("they are broken")

	broken := configured("exclude: 1")
	if _, err := discover.All(t.Context(), repository(broken, basedOn(broken))); err == nil || !strings.Contains(err.Error(), ".signalbox.yaml: exclude must be a list") {
		t.Errorf("broken settings gave %v", err)
	}
}

func TestTheDraftListsEveryEnvironmentAndChangesNothing(t *testing.T) {
	repo := threeDeep().with(mixed(), files{"clusters/prod/all.yaml": kustomization("web", "path: web") + release("web", "chartRef: {}"), "no/[x]: #1/a.yaml": configMap("a")})
	before := find(t, repo)
	draft := string(settings.Draft(before.Environments))
	for _, text := range []string{draft, strings.Replace(draft, "onlyListed: false", "onlyListed: true", 1)} {
		after := find(t, repo.with(files{settings.File: text})).are(before.names()...)
		for i, environment := range after.Environments {
			if was := before.Environments[i]; environment.Cluster != was.Cluster || environment.Installation != was.Installation {
				t.Errorf("the draft moved %s from %q to %q", was.Name, was.Cluster, environment.Cluster)
			}
		}
	}
}
