package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

const restrictedNamespace = `apiVersion: v1
kind: Namespace
metadata:
  name: app-signalbox-live
  labels: {pod-security.kubernetes.io/enforce: restricted}
`

// ownChart makes a repository that deploys our chart, with these values, to a restricted namespace.
func ownChart(t *testing.T, values string) Command {
	dir := filepath.Join(t.TempDir(), "gitops-signalbox")
	chart, err := fs.Sub(os.DirFS(testenv.Root()), "deploy/signalbox")
	if err == nil {
		err = os.CopyFS(filepath.Join(dir, "chart"), chart)
	}
	if err == nil {
		err = os.MkdirAll(filepath.Join(dir, "prod-1/live"), 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	writeFile(t, dir, "cicd.yaml", []byte("deploy: {chart: {path: chart}}\n"))
	writeFile(t, dir, "prod-1/live/values.yaml", []byte(values))
	writeFile(t, dir, "../namespace.yaml", []byte(restrictedNamespace))
	return Command{Dir: dir}
}

func TestOurChartPassesOurCheckUnderRestrictedPodSecurity(t *testing.T) {
	for name, tc := range map[string]struct {
		values string
		code   int
		says   string
	}{
		"the defaults":       {"replicas: 1", 0, `"verdict": "pass"`},
		"three replicas":     {"{database: postgres, replicas: 3, ingress: {enabled: true, host: signalbox.example.com, tlsSecret: tls}, nodeSelector: {pool: tools}}", 0, `"verdict": "pass"`},
		"a pinned image":     {"{registrySecret: logins, image: {tag: '1.0.0@sha256:" + strings.Repeat("a", 64) + "'}}", 0, `"verdict": "pass"`},
		"as root, it fails":  {"podSecurityContext: {runAsUser: 0}", 1, "runAsUser"},
		"replicas of SQLite": {"replicas: 2", 3, "SQLite serves one replica"},
	} {
		t.Run(name, func(t *testing.T) {
			result := ownChart(t, tc.values).Run(t, "check", "--all", "--strict", "--offline", "--policies", "../namespace.yaml", "--output", "json")
			if result.Code != tc.code || !strings.Contains(result.Stdout, tc.says) {
				t.Errorf("got %+v", result)
			}
		})
	}
}

func TestOurChartsSettingsAreOnesThatTheServerReads(t *testing.T) {
	rendered := ownChart(t, "config: {github: {appID: 12345678}}").Run(t, "render")
	documents, err := manifest.Documents("rendered", []byte(rendered.Stdout))
	if err != nil {
		t.Fatal(err)
	}
	var file string
	variables := map[string]string{}
	for _, document := range documents {
		object, _ := document.Value.(map[string]any)
		file += manifest.String(object, "data", "signalbox.yaml")
		for _, container := range manifest.Maps(object, "spec", "template", "spec", "containers") {
			for _, variable := range manifest.Maps(container, "env") {
				variables[fmt.Sprint(variable["name"])] = fmt.Sprint(variable["value"])
			}
		}
	}
	variables[config.FileVariable] = writeFile(t, t.TempDir(), "signalbox.yaml", []byte(file))
	read := map[string]bool{}
	settings, err := config.Read(config.Sources{Getenv: func(name string) string { read[name] = true; return variables[name] }})
	if err != nil || settings.GitHub.AppID != 12345678 || settings.Listen != ":8080" {
		t.Fatalf("settings = %+v, %v\n%s", settings, err, rendered.Stderr)
	}
	for name := range variables {
		if !read[name] {
			t.Errorf("the server does not read %s", name)
		}
	}
}
