package config

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

type env = map[string]string

func load(t *testing.T, file string, variables env, flags map[string][]string) (*Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("signalbox.yaml", []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(Sources{File: "signalbox.yaml", Getenv: func(name string) string { return variables[name] }, Flags: flags})
}

func mustLoad(t *testing.T, file string, variables env, flags map[string][]string) *Config {
	t.Helper()
	c, err := load(t, file, variables, flags)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestFlagsOutrankVariablesWhichOutrankTheFile(t *testing.T) {
	c := mustLoad(t, "listen: :1\nmetricsListen: :1\npublicURL: https://file/\nlog: {level: debug}",
		env{"SIGNALBOX_LISTEN": ":2", "SIGNALBOX_METRICS_LISTEN": ":2", "SIGNALBOX_RETENTION_JOBS": "2d"},
		map[string][]string{"listen": {":9", ":3"}})
	got := []any{c.Listen, c.MetricsListen, c.PublicURL, c.Log.Level, c.Retention.Jobs, c.ShutdownGrace}
	if want := []any{":3", ":2", "https://file", slog.LevelDebug, 48 * time.Hour, 5 * time.Second}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEachFlagOfTheAppHasAKeyAndAVariable(t *testing.T) {
	const secret = "SIGNALBOX_GITHUB_WEBHOOK_SECRET"
	byFlag := mustLoad(t, "", env{secret: "s\n"}, map[string][]string{
		"data-dir": {"d"}, "github-url": {"https://git"}, "github-app-id": {"7"}, "github-private-key-file": {"new", "old"},
	})
	byVariable := mustLoad(t, "", env{
		secret: "s", "SIGNALBOX_DATA_DIR": "d", "SIGNALBOX_GITHUB_URL": "https://git",
		"SIGNALBOX_GITHUB_APP_ID": "7", "SIGNALBOX_GITHUB_PRIVATE_KEY_FILE": "new, old",
	}, nil)
	byKey := mustLoad(t, "dataDir: d\ngithub: {url: 'https://git', appID: '7', privateKeyFile: [new, old], webhookSecret: s}", nil, nil)
	if diff := cmp.Diff(byFlag, byVariable) + cmp.Diff(byFlag, byKey); diff != "" || byFlag.GitHub.AppID != 7 {
		t.Errorf("app %d; %s", byFlag.GitHub.AppID, diff)
	}
}

func TestTheHigherSourceChoosesTheDatabase(t *testing.T) {
	if c := mustLoad(t, "dataDir: d", env{"SIGNALBOX_DATABASE": "postgres://db"}, nil); c.DataDir != "" || c.Database != "postgres://db" {
		t.Errorf("data directory %q, database %q", c.DataDir, string(c.Database))
	}
	if c := mustLoad(t, "database: postgres://db", nil, map[string][]string{"data-dir": {"d"}}); c.DataDir != "d" || c.Database != "" {
		t.Errorf("data directory %q, database %q", c.DataDir, string(c.Database))
	}
}

const cleanFile = `listen: :9000
policyValidation:
  kubeVersion: 1.30
  observability: {logs: {enabled: true}}
  clusters:
    dev-1: {required: false, path: policies}
    dev-2: {required: false, path: other}
`

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := mustLoad(t, cleanFile, nil, nil)
	if cluster := want.PolicyValidation.For("dev-2"); cluster.KubeVersion != "1.30" || !cluster.Advisory || cluster.Path != "other" || len(cluster.Observability) != 1 {
		t.Fatalf("cluster = %+v", cluster)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanFile)
	for name, file := range map[string]string{
		"CRLF and a BOM":    "\ufeff" + strings.ReplaceAll(cleanFile, "\n", "\r\n"),
		"UTF-16":            wide,
		"empty documents":   "---\n# nothing\n---\n" + cleanFile + "github:\n---\n",
		"several documents": strings.Replace(cleanFile, "    dev-2:", "---\nlisten: :9000\npolicyValidation:\n  clusters:\n    dev-2:", 1),
		"anchors": `x-dev: &dev {required: no, path: policies}
listen: :9000
policyValidation:
  kubeVersion: "1.30"
  observability: {logs: {enabled: true}}
  clusters:
    dev-1: *dev
    dev-2: {path: other, <<: *dev}`,
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, mustLoad(t, file, nil, nil)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func aliasBomb() string {
	file := "x-0: &a0 {level: info}\n"
	for i := 1; i < 30; i++ {
		file += fmt.Sprintf("x-%d: &a%[1]d {<<: [*a%d, *a%[2]d, *a%[2]d]}\n", i, i-1)
	}
	return file + "log: *a29"
}

func TestMistakesAreNamed(t *testing.T) {
	for name, tc := range map[string]struct {
		file      string
		variables env
		want      string
	}{
		"an unknown key":         {file: "listen: :1\ngithub:\n  colour: red", want: `signalbox.yaml: line 3: unknown key "github.colour"; the keys here are url, appID`},
		"one in a cluster":       {file: "policyValidation:\n  clusters:\n    a:\n      requierd: no", want: `line 4: unknown key "policyValidation.clusters.a.requierd"`},
		"a flag's spelling":      {file: "github-app-id: 1", want: "write it as `github: {appID: …}`"},
		"a wrong type":           {file: "\ngithub: {appID: many}", want: `line 2: github.appID: "many" is not a whole number`},
		"a list for a value":     {file: "adminToken: [hunter2]", want: "line 1: adminToken takes one value"},
		"a value for a section":  {file: "github: hunter2", want: "line 1: github holds keys"},
		"a key set twice":        {file: "adminToken: hunter2\n---\nadminToken: hunter3", want: "line 3: adminToken is set differently on line 1"},
		"broken YAML":            {file: "listen: :1\n\tlog: {}", want: "signalbox.yaml: line 2"},
		"an alias bomb":          {file: aliasBomb(), want: "aliases expand to more than"},
		"an endless merge":       {file: "log: &a {<<: *a}", want: "at most 32 deep"},
		"a huge file":            {file: strings.Repeat("#", maxFileBytes+1), want: "larger than 4 MiB"},
		"a bad variable":         {variables: env{"SIGNALBOX_SHUTDOWN_GRACE": "5"}, want: `SIGNALBOX_SHUTDOWN_GRACE: "5" is not a duration`},
		"two databases":          {file: "dataDir: d\ndatabase: postgres://u:hunter2@db", want: "both a data directory and a database"},
		"a port alone":           {file: "listen: 8080", want: "write HOST:PORT or :PORT"},
		"a port out of range":    {file: "listen: :80800", want: "write HOST:PORT or :PORT"},
		"a path from home":       {file: "dataDir: ~/data", want: "line 1: dataDir starts with ~"},
		"a short admin token":    {file: "adminToken: hunter2" + strings.Repeat("é", 24), want: "openssl rand -hex 32"},
		"a variable as a secret": {file: "adminToken: ${hunter}", want: "line 1: adminToken: it names a variable"},
		"one left unexpanded":    {variables: env{"SIGNALBOX_GITHUB_WEBHOOK_SECRET": "$(hunter)"}, want: "WEBHOOK_SECRET: it names a variable"},
		"credentials in a URL":   {file: "publicURL: https://u:hunter2@host", want: "publicURL is not a web address"},
		"a key without an App":   {file: "github: {privateKey: hunter2}", want: "--github-app-id"},
		"an App without a key":   {file: "github: {appID: 1}", want: "--github-private-key-file"},
		"a blank webhook secret": {file: "github: {appID: 1, privateKey: hunter2, webhookSecret: ' '}", want: "SIGNALBOX_GITHUB_WEBHOOK_SECRET"},
		"a section's own check":  {file: "policyValidation: {kubeVersion: new}", want: "policyValidation.kubeVersion"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := load(t, tc.file, tc.variables, nil)
			if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter") {
				t.Errorf("error = %v\nwant it to hold %q and no secret", err, tc.want)
			}
		})
	}
}

func TestPathsAreRelativeToTheFile(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"app.pem": "\ufeffkey\r\n", "c.yaml": "github: {privateKeyFile: app.pem, privateKey: older}"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c, err := Read(Sources{Getenv: func(name string) string { return env{FileVariable: filepath.Join(dir, "c.yaml")}[name] }})
	if err != nil {
		t.Fatal(err)
	}
	if keys, err := c.GitHub.PrivateKeys(); err != nil || !cmp.Equal(keys, [][]byte{[]byte("key\n"), []byte("older")}) {
		t.Errorf("keys = %q, %v", keys, err)
	}
}

func TestSecretsDoNotPrint(t *testing.T) {
	c := mustLoad(t, "adminToken: "+strings.Repeat("hunter2", 5), nil, nil)
	encoded, err := json.Marshal(c)
	if printed := fmt.Sprintf("%v %+v %#v %s", c, c, c, encoded); err != nil || strings.Contains(printed, "hunter2") {
		t.Errorf("%v: %s", err, printed)
	}
}

func FuzzDecodeFile(f *testing.F) {
	for _, seed := range []string{cleanFile, "log: &a {<<: *a}", "- 1", "? [a]\n: b", "github: {privateKeyFile: &a [*a]}", "---\n---\n", "policyValidation: {observability: &a {b: *a}}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if err := decodeFile("f.yaml", text, reflect.ValueOf(&Config{}).Elem()); err != nil && !strings.HasPrefix(err.Error(), "f.yaml: ") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}

func TestTheDefaultChartIsKeysOrOneLine(t *testing.T) {
	byKeys := mustLoad(t, "policyValidation: {defaultChart: {repoURL: 'https://github.com/acme/charts.git', path: app, targetRevision: v3}}", nil, nil)
	byLine := mustLoad(t, "policyValidation: {defaultChart: 'https://github.com/acme/charts.git//app@v3'}", nil, nil)
	if got := byLine.PolicyValidation.DefaultChart; got != byKeys.PolicyValidation.DefaultChart || got.Path != "app" {
		t.Errorf("got %+v", got)
	}
}
