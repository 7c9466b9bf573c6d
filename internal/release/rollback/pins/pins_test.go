package pins_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/release/rollback/pins"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const web = "ghcr.io/acme/web"

func release(revisions ...resource.Revision) *resource.Release {
	return &resource.Release{Config: resource.ReleaseConfig{TargetName: "shop", Revisions: revisions}}
}

func image(id string, tags ...any) resource.Revision {
	return resource.Revision{Name: "image", Type: "image", Source: web, ID: id, Metadata: map[string]any{"tags": tags}}
}

func chart(version string) resource.Revision {
	return resource.Revision{Name: "chart", Type: "chart", Source: "oci://ghcr.io/acme/charts/store", ID: version}
}

func commit(digit, tag string) resource.Revision {
	return resource.Revision{
		Name: "git", Type: "git", Source: "acme/web", ID: strings.Repeat(digit, 40), Metadata: map[string]any{"tags": []any{tag}},
	}
}

type pair struct{ from, to *resource.Release }

func images(from, to string) pair { return pair{release(image(from)), release(image(to))} }

// In a test's file, «old|new» is what changes.
var change = regexp.MustCompile(`«(.*?)\|(.*?)»`)

func restore(releases pair, file string, fields ...string) (got, want string, err error) {
	files := map[string][]byte{"values.yaml": []byte(change.ReplaceAllString(file, "$1"))}
	changed, err := pins.Restore(files, releases.from, releases.to, fields)
	return string(changed["values.yaml"]), change.ReplaceAllString(file, "$2"), err
}

func TestOnlyPinsChange(t *testing.T) {
	builds, versions := images("80", "79"), images("1.4.0", "1.3.9")
	digests := pair{release(image("sha256:22", "1.2", "latest")), release(image("sha256:11", "latest", "1.1"))}
	both := pair{release(image("2.0.0"), chart("2.0.0")), release(image("1.9.0"), chart("1.0.0"))}
	commits := pair{release(commit("b", "v2")), release(commit("a", "v1"))}
	sha := "«" + strings.Repeat("b", 40) + "|" + strings.Repeat("a", 40) + "»"
	for name, tc := range map[string]struct {
		pair
		file string
	}{
		"a build number":                       {builds, "replicas: 2\ntag: \"«80|79»\"\nport: 80\ntargetCPU: 80\nurl: http://web:80/\nupstream: db:80\n"},
		"a host that is called like the image": {builds, "tag: «80|79»\nurl: http://web:80\nbackend: web:80\nports: ['8080:80']\n"},
		"other things of one version": {versions, "tag: '«1.4.0|1.3.9»'\nsidecar: envoyproxy/ratelimit:1.4.0\nchartVersion: 1.4.0\n" +
			"migrate: " + web + ":1.4.0-migrate\nother: bitnami/web:1.4.0\n# was 1.4.0\n1.4.0: key\n"},
		"tags with their repositories": {versions, "redis: {image: {repository: redis, tag: 1.4.0}}\n" +
			"worker: {image: {registry: ghcr.io, repository: acme/web, tag: «1.4.0|1.3.9»}}\n"},
		"a workload": {versions, "metadata: {labels: {app.kubernetes.io/version: 1.4.0}, annotations: {note: " + web + ":1.4.0}}\n" +
			"containers:\n- image: " + web + ":«1.4.0|1.3.9»\n  args: [--job=" + web + ":«1.4.0|1.3.9»]\n"},
		"Kustomize's images": {versions, "images:\n- {name: app, newName: " + web + ", newTag: «1.4.0|1.3.9»}\n- {name: nginx, newTag: 1.4.0}\n"},
		"Helm's parameters": {builds, "parameters:\n- {name: service.port, value: '80'}\n- {name: image.tag, value: '«80|79»'}\n" +
			"- {name: db.image.repository, value: mysql}\n- {name: db.image.tag, value: '80'}\n"},
		"values in a block":          {builds, "helm:\r\n  values: |\r\n    # é\r\n\r\n    port: 80\r\n    image:\r\n      tag: «80|79» # 80\r\n"},
		"a folded name":              {versions, "image: >-\n  " + web + ":«1.4.0|1.3.9»\n"},
		"JSON":                       {builds, "{\n\t\"image\": {\"tag\": \"«80|79»\"},\n\t\"port\": 80\n}"},
		"an anchor":                  {versions, "x-v: &v !!str «1.4.0|1.3.9»\nimage: {tag: *v}\nlabels: {version: *v}\n"},
		"a merge":                    {versions, "base: &b {repository: redis}\ncache: {<<: *b, tag: 1.4.0}\ntag: «1.4.0|1.3.9»\n"},
		"the only field of its sort": {versions, "backend: {image: {tag: «1.4.0|1.3.9»}}\n"},
		"text stays text":            {images("1.4.0", "1.10"), `tag: «1.4.0|"1.10"»`},
		"a number stays itself":      {images("81", "080"), `tag: «81|"080"»`},
		"a tag and a digest":         {digests, "a: " + web + ":«1.2@sha256:22|1.1@sha256:11»\nb: " + web + ":latest\nc: " + web + "@sha256:«22|11»\n"},
		"a floating tag's digest":    {digests, "a: " + web + ":latest@sha256:«22|11»\nimage: {tag: '«1.2|1.1»', digest: sha256:«22|11»}\n"},
		"a digest that would stay":   {versions, "image: " + web + ":«1.4.0@sha256:22|1.3.9»\n"},
		"an image and a chart": {both, "spec:\n  chart: {spec: {chart: store, version: «2.0.0|1.0.0»}}\n" +
			"  values: {image: {tag: «2.0.0|1.9.0»}}\ndependencies: [{name: redis, version: 2.0.0}]\n"},
		"a commit": {commits, "source: {repoURL: 'https://github.com/acme/web.git', targetRevision: «v2|v1»}\n" +
			"other: {repoURL: 'https://github.com/acme/db.git', targetRevision: v2}\nimage: " + web + ":sha-" + sha + "\n" +
			"resources: ['github.com/acme/web//base?ref=«v2|v1»', 'github.com/acme/db//base?ref=v2']\n"},
	} {
		if got, want, err := restore(tc.pair, tc.file); got != want {
			t.Errorf("%s: got %v and\n%s\nwant\n%s", name, err, got, want)
		}
	}
}

func TestWhatIsUnclearIsRefused(t *testing.T) {
	versions := images("1.4.0", "1.3.9")
	worker := func(id string) resource.Revision {
		return resource.Revision{Name: "worker", Type: "image", Source: "acme/worker", ID: id}
	}
	bomb := "a0: &a0 [1.4.0, x]\n"
	for _, level := range "12345678" {
		bomb += "a" + string(level) + ": &a" + string(level) + " [" + strings.Repeat("*a"+string(level-1)+",", 9) + "]\n"
	}
	for name, tc := range map[string]struct {
		pair
		file, want string
	}{
		"two tags":            {versions, "image: {tag: 1.4.0}\nredis:\n  image: {tag: 1.4.0}", "values.yaml:1 image.tag, values.yaml:3 redis.image.tag"},
		"only a version":      {versions, "appVersion: 1.4.0", "values.yaml:1 appVersion"},
		"a shared anchor":     {images("80", "79"), "port: &p 80\ntag: *p", "shares its value with port"},
		"two images":          {pair{release(image("2"), worker("2")), release(image("1"), worker("0"))}, "tag: 2", "image or the revision worker"},
		"one of two stays":    {pair{release(image("2"), worker("2")), release(image("1"), worker("2"))}, "tag: 2", "image or the revision worker"},
		"an unknown digest":   {versions, "image: {tag: 1.4.0, digest: 'sha256:22'}", "beside a digest"},
		"no tag to go to":     {images("1.4.0", "sha256:11"), "tag: 1.4.0", "records nothing in its place"},
		"text that is no tag": {images("1.4.0", `1", admin: "true`), `{tag: "1.4.0"}`, "no tag, version or digest"},
		"a template":          {versions, "{{ if .x }}\ntag: 1.4.0\n{{ end }}", "is not YAML"},
		"a Dockerfile":        {versions, "FROM " + web + ":1.4.0", "no YAML fields"},
		"escapes":             {versions, `values: "image:\n  tag: 1.4.0\n"`, "written with escapes"},
		"an endless alias":    {versions, "a: &a [1.4.0, *a]", "nested more than"},
		"too many pins":       {versions, strings.Repeat("- tag: 1.4.0\n", 1001), "more than 1000 pins"},
		"too many aliases":    {versions, bomb, "has over 1000000 fields"},
	} {
		if got, _, err := restore(tc.pair, tc.file); got != "" || err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, tc.want)
		}
	}
	if _, _, err := restore(images("80", "79"), "port: 80\ntag: 78"); !errors.Is(err, pins.ErrAbsent) {
		t.Errorf("with no pin: %v", err)
	}
}

func TestNamedFieldsAreThePins(t *testing.T) {
	const file = "appVersion: «1.4.0|1.3.9»\nimage: {tag: «1.4.0|1.3.9»}\nredis: {image: {tag: 1.4.0}}\ntag: 1.4.0"
	if got, want, err := restore(images("1.4.0", "1.3.9"), file, "appVersion", "image.tag"); got != want {
		t.Errorf("got %v and\n%s", err, got)
	}
}
