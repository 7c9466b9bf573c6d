package resource_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// releaseKind decodes, defaults and validates one document.
func releaseKind(kind, body string) (resource.Object, error) {
	objects, err := resource.Decode("test.yaml", []byte("apiVersion: "+resource.APIVersion+"\nkind: "+kind+"\n"+body))
	if err != nil {
		return nil, err
	}
	resource.SetDefaults(objects[0])
	return objects[0], resource.Validate(objects[0], nil)
}

func TestAReleaseIsNamedByItsTargetAndItsRevisionsNamesAndIDs(t *testing.T) {
	name := func(body string) string {
		release, err := releaseKind(resource.KindRelease, body)
		if err != nil {
			t.Fatal(err)
		}
		return release.Head().Metadata.Name
	}
	if got := name("config: {targetName: test-target, revisions: [{name: application, id: abc123}]}"); got != "test-target-3978d50" {
		t.Errorf("got %s, not the name that theatre gives", got)
	}
	want := name("config: {targetName: web, revisions: [{name: app, id: a}, {name: image, id: b}]}")
	for body, same := range map[string]bool{
		"config: {targetName: web, revisions: [{name: image, id: b}, {name: app, id: a}]}":                                          true,
		"config: {targetName: web, revisions: {image: {id: b}, app: {name: app, id: a}}}":                                           true,
		"config: {targetName: web, revisions: {image: {id: b, type: image, metadata: {tags: [x], build: 7}}, app: {id: a}}}":        true,
		"metadata: {name: mine}\nconfig: {targetName: web, revisions: {image: {id: b}, app: {id: a, metadata: {author: someone}}}}": true,
		"config: {targetName: web, revisions: {image: {id: a}, app: {id: b}}}":                                                      false,
		"config: {targetName: web, revisions: {app: {id: a}}}":                                                                      false,
	} {
		if got := name(body); (got == want) != same {
			t.Errorf("%s is named %s, and the first %s", body, got, want)
		}
	}
}

func TestReleaseKindsSayWhatIsWrong(t *testing.T) {
	project := func(spec string) string { return "metadata: {name: web}\nspec: {repository: acme/web, " + spec + "}" }
	revisions := func(list string) string { return "config: {targetName: web, revisions: " + list + "}" }
	rollback := func(spec string) string { return "spec: {toReleaseRef: {target: web}, reason: broken, " + spec + "}" }
	for _, test := range []struct{ kind, body, want string }{
		{resource.KindProject, project("mode: gated"), "release-gated, continuous"},
		{resource.KindProject, project("branch: refs/heads/main"), "not the name of a branch"},
		{resource.KindProject, project("tagPrefix: 'v '"), "cannot start a git tag"},
		{resource.KindProject, project("timeZone: Mars/Olympus"), "spec.timeZone"},
		{resource.KindProject, project("checkTimeout: 30d"), "1s to 7d"},
		{resource.KindProject, project("publish: {}, requiredChecks: [signalbox/publish]"), "only after the checks"},
		{resource.KindProject, project("freezeWindows: [{start: 2026-12-24}]"), "either start and end"},
		{resource.KindProject, project("freezeWindows: [{start: 2026-12-24, end: 2026-12-01}]"), "ends before it starts"},
		{resource.KindProject, project("freezeWindows: [{start: christmas, end: 2026-12-01}]"), "not a time"},
		{resource.KindProject, project("freezeWindows: [{cron: friday, duration: 1h}]"), "spec.freezeWindows[0]"},
		{resource.KindReleasePolicy, "metadata: {name: web}\nspec: {projectRef: {name: web}}", "spec.serviceAccountName: is required"},
		{resource.KindReleasePolicy, "metadata: {name: web}\nspec: {projectRef: {name: web}, serviceAccountName: ci, maxAttempts: 0}", "from 1 to 100"},
		{resource.KindReleaseRun, "spec: {projectRef: {name: web}, integrateAllGreen: true, changes: [1]}", "not both"},
		{resource.KindReleaseRun, "spec: {projectRef: {name: web}, changes: []}", "leave it out to take every"},
		{resource.KindReleaseRun, "spec: {projectRef: {name: web}, changes: [1], pins: [{number: 2, head: abc}]}", "spec.pins[0]"},
		{resource.KindReleaseRun, "metadata: {name: web.lock}\nspec: {projectRef: {name: web}}", "branch's name"},
		{resource.KindRelease, "config: {revisions: {app: {id: a}}}", "config.targetName: is required"},
		{resource.KindRelease, "spec: {}\n" + revisions("{app: {id: a}}"), "spec"},
		{resource.KindRelease, revisions("[]"), "1 to 10"},
		{resource.KindRelease, revisions("[{name: app, id: a}, {name: app, id: b}]"), "twice"},
		{resource.KindRelease, revisions("{app: {source: acme/web}}"), "id: is required"},
		{resource.KindRelease, revisions("{chart: {id: 1.10}}"), "quotes"},
		{resource.KindRelease, revisions("{app: {id: a, sorce: b}}"), "sorce"},
		{resource.KindRelease, revisions("{app: {name: other, id: a}}"), "calls itself"},
		{resource.KindRelease, revisions("{app: abc123}"), "each entry with an id"},
		{resource.KindRelease, revisions("{app: {id: a, metadata: {tags: v1}}}"), "list of texts"},
		{resource.KindRelease, revisions("{app: {id: a, source: 'https://bot:hunter2@example.com/web'}}"), "holds a password"},
		{resource.KindRollback, "spec: {toReleaseRef: {target: web}}", "spec.reason: is required"},
		{resource.KindRollback, rollback("pullRequest: {paths: []}"), "paths: is required"},
		{resource.KindRollback, rollback("pullRequest: {paths: ['a/[']}"), "not a pattern"},
		{resource.KindRollback, rollback("pullRequest: {paths: [a]}, deploymentOptions: {environment: live}"), "not both"},
		{resource.KindRollbackPolicy, "metadata: {name: web}\nspec: {targetName: web, rollbackTemplate: {metadata: {labels: {'a b': c}}}}", "spec.rollbackTemplate"},
	} {
		if _, err := releaseKind(test.kind, test.body); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\n%s\ngave %v, want a mention of %q", test.kind, test.body, err, test.want)
		}
	}
}

func TestFreezeWindows(t *testing.T) {
	object, err := releaseKind(resource.KindProject, `metadata: {name: web}
spec:
  repository: acme/web
  timeZone: Europe/Paris
  freezeWindows:
    - {reason: holidays, start: 2026-12-23, end: 2026-12-24}
    - {reason: weekend, cron: "0 16 * * FRI", duration: 64h}
`)
	if err != nil {
		t.Fatal(err)
	}
	for moment, want := range map[string]string{
		"2026-12-22T22:59:59Z": "", "2026-12-22T23:00:00Z": "holidays", "2026-12-24T22:59:59Z": "holidays", "2026-12-24T23:00:00Z": "",
		"2026-07-03T13:59:59Z": "", "2026-07-03T14:00:00Z": "weekend", "2026-07-06T05:59:59Z": "weekend", "2026-07-06T06:00:00Z": "",
	} {
		now, _ := time.Parse(time.RFC3339, moment)
		got := ""
		if hold := object.(*resource.Project).FrozenAt(now); hold != nil {
			got = hold.Reason
		}
		if got != want {
			t.Errorf("at %s got %q, want %q", moment, got, want)
		}
	}
}

func TestARevisionsRepository(t *testing.T) {
	for source, want := range map[string]string{
		"acme/web": "acme/web", "github.com/acme/web": "acme/web", "https://github.com/acme/web.git": "acme/web",
		"git@github.com:acme/web.git": "acme/web", "web": "", "https://example.com/web": "",
	} {
		if got := (resource.Revision{Type: resource.RevisionGit, Source: source}).Repository(); got != want {
			t.Errorf("%s gave %q, want %q", source, got, want)
		}
	}
	if got := (resource.Revision{Type: "image", Source: "ghcr.io/acme/web"}).Repository(); got != "" {
		t.Errorf("an image gave %q", got)
	}
}

func FuzzRevisions(f *testing.F) {
	for _, seed := range []string{`[{"name": "a", "id": "1"}]`, `{"a": {"id": "1", "metadata": {"tags": ["x"], "n": 1e400}}}`, `{"a": null}`, `null`, `"x"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		release := &resource.Release{Config: resource.ReleaseConfig{TargetName: "web"}}
		if json.Unmarshal([]byte(text), &release.Config.Revisions) != nil {
			return
		}
		if stored := resource.Clone(release); stored.Config.Signature() != release.Config.Signature() {
			t.Errorf("%s has another name once stored", text)
		}
	})
}
