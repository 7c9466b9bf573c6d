package discover_test

import (
	"strings"
	"testing"
)

func TestAnObjectWithHalfItsTypeIsNotTakenForDeleted(t *testing.T) {
	for _, line := range []string{"apiVersion: apps/v1\n", "kind: Deployment\n"} {
		repo := files{"web/a.yaml": strings.Replace(deployment("web", "web:1"), line, "", 1)}
		find(t, repo).are("web").fails("web", "web/a.yaml", "give it an apiVersion and a kind")
		find(t, repo.with(files{"app.yaml": application("shop", "path: web")})).are("shop").fails("shop", "web/a.yaml", "give it an apiVersion and a kind")
	}
	values := files{"web/a.yaml": configMap("a"), "web/values.yaml": "kind: Deployment\nmetadata: {labels: {a: b}}\n"}
	find(t, values).env("web").sends("ConfigMap/a")
	find(t, values.with(files{"app.yaml": application("shop", "path: web")})).env("shop").sends("ConfigMap/a")
}

func TestAnApplicationNeedsADestination(t *testing.T) {
	app := strings.Replace(application("shop", "path: web"), "destination", "target", 1)
	find(t, files{"app.yaml": app, "web/a.yaml": configMap("a")}).fails("shop", "has no spec.destination")
}

func TestAnApplicationsUnknownFieldWarns(t *testing.T) {
	for field, app := range map[string]string{
		"spec.source.helm.valuesFiles": application("shop", "path: chart, helm: {valuesFiles: [prod.yaml], version: v3}"),
		"spec.sources[0].revision":     applicationOf("shop", "sources: ["+source("path: chart, revision: main")+"]"),
		"spec.helm":                    applicationOf("shop", "helm: {}, source: "+source("path: chart")),
	} {
		found := find(t, probe("chart").with(files{"app.yaml": app})).env("shop").warns("unknown-field")
		for _, warning := range found.Warnings {
			if !strings.Contains(warning.Message, field) {
				t.Errorf("%q does not name %s", warning.Message, field)
			}
		}
	}
}
