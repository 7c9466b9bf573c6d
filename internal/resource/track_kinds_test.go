package resource_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

func trackObject(t *testing.T, kind, spec string) resource.Object {
	t.Helper()
	objects, err := resource.Decode("test", []byte("apiVersion: "+resource.APIVersion+"\nkind: "+kind+"\nmetadata: {name: x}\nspec: {"+spec+"}"))
	if err != nil {
		t.Fatal(err)
	}
	resource.SetDefaults(objects[0])
	return objects[0]
}

func TestTrackKindsRefuseWhatCannotWork(t *testing.T) {
	const (
		set       = "repository: acme/app, "
		promotion = "trackSetRef: {name: app}, "
		dispatch  = "cron: '@daily', dispatch: {repository: acme/app, eventType: build, "
	)
	for _, tc := range []struct{ kind, spec, want string }{
		{"TrackSet", set, ""},
		{"TrackSet", set + "tracks: [{name: standard}, {name: edge, days: 0}]", ""},
		{"TrackSet", "", "spec.repository: is required"},
		{"TrackSet", "repository: 'acme/app:latest'", "not a repository name"},
		{"TrackSet", set + "scheme: dates", "spec.scheme"},
		{"TrackSet", set + "tracks: []", "between 1 and 32"},
		{"TrackSet", set + "tracks: [{name: 26.01.01-1}]", "name of a release"},
		{"TrackSet", set + "tracks: [{name: a_tainted}]", "name of a marker"},
		{"TrackSet", set + "tracks: [{name: stable}]", "spec.tracks[0].days: is required"},
		{"TrackSet", set + "cron: '6am'", "spec.cron"},
		{"TrackSet", set + "timeZone: Eastern", "spec.timeZone"},
		{"TrackSet", set + "slackChannel: '<!here>'", "spec.slackChannel"},
		{"TrackSet", set + "github: {dispatchSenders: [pipeline]}", "spec.github.repository: is required"},
		{"TrackSet", set + "github: {repository: acme/app, dispatchSenders: ['*']}", "GitHub logins"},
		{"Promotion", promotion, ""},
		{"Promotion", promotion + "tracks: []", "or leave it out"},
		{"Promotion", promotion + "tracks: ['']", "not a track's name"},
		{"Promotion", promotion + "version: 1.2.3", "hold it"},
		{"Promotion", promotion + "tracks: [latest], version: main", "not a GA version"},
		{"Schedule", dispatch + "payload: {a: 1, b: 2, c: 3, d: 4, e: 5, f: 6, g: 7, h: 8, i: 9}}", ""},
		{"Schedule", dispatch + "payload: {a: 1, b: 2, c: 3, d: 4, e: 5, f: 6, g: 7, h: 8, i: 9, j: 10}}", "more than 9 keys"},
		{"Schedule", dispatch + "payload: {a: " + strings.Repeat("x", 64<<10) + "}}", "larger than 60 KiB"},
		{"Schedule", dispatch + "payload: {signalbox: 1}}", "is the server's"},
		{"Schedule", dispatch + "}, recheck: {repository: acme/app}", "exactly one"},
		{"Schedule", "cron: '@daily'", "exactly one"},
		{"Schedule", "recheck: {repository: acme/app}", "spec.cron: is required"},
		{"Schedule", "cron: '@daily', audit: {owner: '*', cluster: prod-1}", "spec.audit.owner"},
	} {
		err := resource.Validate(trackObject(t, tc.kind, tc.spec), nil)
		if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s {%.100s}: %v, want %q", tc.kind, tc.spec, err, tc.want)
		}
	}
}

func TestATrackSetNeedsGrantsByCanonicalName(t *testing.T) {
	needs := resource.NeedsOf(trackObject(t, "TrackSet", "repository: index.docker.io/acme/app, github: {repository: acme/source}"))
	if !slices.Equal(needs.Registries, []string{"docker.io/acme/app"}) || !slices.Equal(needs.Repositories, []string{"acme/source"}) {
		t.Errorf("needs = %+v", needs)
	}
}

func TestImageRepository(t *testing.T) {
	for name, want := range map[string]string{
		"nginx": "docker.io/library/nginx", "acme/app": "docker.io/acme/app", "registry-1.docker.io/nginx": "docker.io/library/nginx",
		"GHCR.io/acme/a__b/c-d": "ghcr.io/acme/a__b/c-d", "localhost/app": "localhost/app", "[::1]:5000/app": "[::1]:5000/app",
		"": "", "Acme/App": "", "ghcr.io/acme/../other": "", "https://ghcr.io/acme/app": "", "acme/app@sha256:0": "", "user:hunter2@ghcr.io/app": "",
	} {
		if got, err := resource.ImageRepository(name); got != want || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %q, %v; want %q", name, got, err, want)
		}
	}
}

func FuzzImageRepository(f *testing.F) {
	for _, seed := range []string{"nginx", "acme/app", "a.b/c", "127.0.0.1:5000/a/b", "LOCALHOST/a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if canonical, err := resource.ImageRepository(name); err == nil {
			if again, err := resource.ImageRepository(canonical); again != canonical {
				t.Errorf("%q is %q, which is %q, %v", name, canonical, again, err)
			}
		}
	})
}
