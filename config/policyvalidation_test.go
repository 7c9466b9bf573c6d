package config_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

func TestClusterSettingsOverrideKeyByKey(t *testing.T) {
	yes, no := true, false
	settings := config.PolicyValidation{
		ClusterSettings: config.ClusterSettings{
			Required: &no, KubeVersion: "1.34", AllowedSources: []string{"oci://registry.example"},
			DefaultChart: config.Chart{RepoURL: "https://github.com/acme/charts", Path: "app", TargetRevision: "v1"},
		},
		DefaultCluster: "prod",
		Clusters: map[string]config.ClusterSettings{
			"prod": {Required: &yes, Revision: "stable", AllowedSources: []string{}, DefaultChart: config.Chart{TargetRevision: "v2"}},
			"lab":  {DefaultChart: config.Chart{RepoURL: "oci://registry.example", Chart: "app"}},
		},
	}
	want := layout.Cluster{
		Name: "prod", RepoURL: "gitops-{cluster}", Path: "30-policy", Revision: "stable", KubeVersion: "1.34", AllowedSources: []string{},
		DefaultChart: render.Source{RepoURL: "https://github.com/acme/charts", Path: "app", TargetRevision: "v2"},
	}
	if diff := cmp.Diff(want, settings.For("")); diff != "" {
		t.Error(diff)
	}
	if lab := settings.For("lab"); !lab.Advisory || lab.Revision != "main" || lab.DefaultChart != render.Source(settings.Clusters["lab"].DefaultChart) {
		t.Errorf("lab: %+v", lab)
	}
	if (config.PolicyValidation{}).For("any").Advisory {
		t.Error("the check is advisory by default")
	}
}

func TestClusterSettingsThatCannotWorkAreNamed(t *testing.T) {
	for key, settings := range map[string]config.ClusterSettings{
		"kubeVersion":                {KubeVersion: "latest"},
		"repoURL: holds credentials": {RepoURL: "https://x:hunter2@github.com/acme/p"},
		"repoURL: has an unknown":    {RepoURL: "gitops-{clustr}"},
		"path":                       {Path: "a/../../b"},
		"valuesFiles":                {ValuesFiles: []string{"{owner}.yaml"}},
		"revision":                   {Revision: "main~1"},
		"defaultChart":               {DefaultChart: config.Chart{Path: "a", Chart: "b"}},
		"namespaceType":              {NamespaceType: "App"},
	} {
		err := config.PolicyValidation{Clusters: map[string]config.ClusterSettings{"prod": settings}}.Validate()
		if err == nil || !strings.Contains(err.Error(), "clusters.prod."+key) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", key, err)
		}
	}
}
