package render_test

import (
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

func TestParseSource(t *testing.T) {
	for text, want := range map[string]render.Source{
		"charts/app":                                {Path: "charts/app"},
		"https://git.test/org/charts.git":           {RepoURL: "https://git.test/org/charts.git"},
		"https://git.test/org/charts//web@team/fix": {RepoURL: "https://git.test/org/charts", Path: "web", TargetRevision: "team/fix"},
		"git@git.test:org/charts.git//web@v1":       {RepoURL: "git@git.test:org/charts.git", Path: "web", TargetRevision: "v1"},
		"ssh://git@git.test/org/charts@v1":          {RepoURL: "ssh://git@git.test/org/charts", TargetRevision: "v1"},
		"file:///srv/charts//web":                   {RepoURL: "file:///srv/charts", Path: "web"},
		"https://charts.test/web@1.x":               {RepoURL: "https://charts.test", Chart: "web", TargetRevision: "1.x"},
		"oci://registry.test:5000/org/web:1.2.3":    {RepoURL: "oci://registry.test:5000/org", Chart: "web", TargetRevision: "1.2.3"},
		"oci://registry.test/web@sha256:abc":        {RepoURL: "oci://registry.test", Chart: "web", TargetRevision: "sha256:abc"},
	} {
		if got, err := render.ParseSource(text); err != nil || got != want {
			t.Errorf("%s: got %#v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "oci://registry.test", "https://user:hunter2@charts.test/"} {
		if _, err := render.ParseSource(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzParseSource(f *testing.F) {
	f.Add("oci://registry.test/web:1")
	f.Add("git@git.test:org/charts.git//web@v1")
	f.Fuzz(func(t *testing.T, text string) {
		if source, err := render.ParseSource(text); err == nil && (source == render.Source{} || source.Path != "" && source.Chart != "") {
			t.Errorf("%q gives %#v", text, source)
		}
	})
}

func TestASourceIsNamedWithoutItsPassword(t *testing.T) {
	source := render.Source{RepoURL: "https://user:hunter2@git.test/charts", Path: "/web", TargetRevision: "v1"}
	if got := source.String(); got != "https://git.test/charts//web@v1" {
		t.Errorf("got %s", got)
	}
}

func TestSpellingsOfARepositoryShareAKey(t *testing.T) {
	for _, url := range []string{
		"https://git.test/Org/Repo.git", "https://user:pw@git.test:443/org/repo/", "git@git.test:org/repo.git",
		"ssh://git@git.test:22/org/repo", "git@git.test/org/repo",
	} {
		if got := render.RepositoryKey(url); got != "git.test/org/repo" {
			t.Errorf("%s: got %s", url, got)
		}
	}
}
