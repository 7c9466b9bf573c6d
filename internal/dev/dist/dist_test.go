package main

import (
	"archive/tar"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// scripted is a release whose binaries are scripts that print their platform.
func scripted(t *testing.T) release {
	t.Chdir(testenv.Root())
	return release{version: "1.2.3", out: t.TempDir(), build: func(p platform, to string) error {
		return errors.Join(os.WriteFile(to, []byte("#!/bin/sh\necho "+p.os+"/"+p.arch+"\n"), 0o600),
			os.WriteFile(noticesOf(to), []byte("notices for "+p.os+"/"+p.arch), 0o600))
	}}
}

func unpack(t *testing.T, archive string) string {
	dir := t.TempDir()
	if output, err := exec.CommandContext(t.Context(), "tar", "-xf", archive, "-C", dir).CombinedOutput(); err != nil || len(output) > 0 {
		t.Fatalf("tar: %v: %s", err, output)
	}
	return dir
}

func TestArchivesRunAndMatchTheirChecksumsEveryTime(t *testing.T) {
	r := scripted(t)
	var runs []string
	for range 2 {
		if err := r.make("all"); err != nil {
			t.Fatal(err)
		}
		runs = append(runs, string(must(os.ReadFile(filepath.Join(r.out, "checksums.txt")))))
	}
	if runs[0] != runs[1] || strings.Count(runs[0], "\n") != 5 {
		t.Fatalf("checksums:\n%s\nand then:\n%s", runs[0], runs[1])
	}
	for p := range strings.FieldsSeq(allPlatforms) {
		file := "signalbox_1.2.3_" + strings.ReplaceAll(p, "/", "_") + ".tar.gz"
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256(must(os.ReadFile(filepath.Join(r.out, file)))), file); !strings.Contains(runs[0], line) {
			t.Errorf("no checksum %q", line)
		}
		dir := unpack(t, filepath.Join(r.out, file))
		if got := string(must(exec.CommandContext(t.Context(), filepath.Join(dir, "signalbox")).Output())); got != p+"\n" {
			t.Errorf("%s holds the binary for %s", file, got)
		}
		if _, err := os.Stat(filepath.Join(dir, "deploy/signalbox/templates/_helpers.tpl")); err != nil {
			t.Error(err)
		}
		if got := string(must(os.ReadFile(filepath.Join(dir, noticesName)))); got != "notices for "+p {
			t.Errorf("%s holds the %s", file, got)
		}
		if chart := string(must(os.ReadFile(filepath.Join(dir, "deploy/signalbox/Chart.yaml")))); !strings.Contains(chart, `appVersion: "1.2.3"`) {
			t.Errorf("the chart is not of this release:\n%s", chart)
		}
	}
}

func TestTheImageIsValidAndThePushedOneIsTheSame(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	r := scripted(t)
	r.push = strings.TrimPrefix(server.URL, "http://") + "/signalbox"
	if err := r.make("linux/amd64,linux_arm64"); err != nil {
		t.Fatal(err)
	}
	tag := must(name.NewTag(r.push + ":1.2.3"))
	archived := must(layout.ImageIndexFromPath(unpack(t, filepath.Join(r.out, "signalbox_1.2.3_oci.tar"))))
	if err := validate.Index(must(archived.ImageIndex(must(remote.Head(tag)).Digest))); err != nil {
		t.Fatal(err)
	}
	image := must(remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: "arm64"})))
	files := map[string][]byte{}
	for archive := tar.NewReader(mutate.Extract(image)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		files["/"+must(header, err).Name] = must(io.ReadAll(archive))
	}
	config := must(image.ConfigFile()).Config
	if binary := string(files[config.Entrypoint[0]]); !strings.Contains(binary, "linux/arm64") || config.User != "65532:65532" {
		t.Errorf("user %s runs %q", config.User, binary)
	}
	if got := string(files["/licenses/"+noticesName]); got != "notices for linux/arm64" {
		t.Errorf("the image holds %q as its notices", got)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(files["/etc/ssl/certs/ca-certificates.crt"]) {
		t.Error("the image trusts no certificate authority")
	}
}

func TestEveryLinkedModuleIsCredited(t *testing.T) {
	t.Chdir(testenv.Root())
	modules := must(linkedModules(platform{runtime.GOOS, runtime.GOARCH}))
	text, err := notices(modules)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"\nGo (LICENSE)", "\nk8s.io/kubernetes v1.", "\nhelm.sh/helm/v4 ", "(NOTICE", "Apache License", "The Go Authors"} {
		if !strings.Contains(string(text), want) {
			t.Errorf("the notices lack %q", want)
		}
	}
	bare := t.TempDir()
	if _, err := notices([]module{{"example.com/bare v1.0.0", bare, []string{bare}}}); err == nil || !strings.Contains(err.Error(), "example.com/bare") {
		t.Errorf("a module with no licence: %v", err)
	}
}

func TestAMistakeRemovesNothing(t *testing.T) {
	r := scripted(t)
	if err := r.make("darwin/arm64"); err != nil {
		t.Fatal(err)
	}
	if err := r.make("linux/amd64 windows/amd64"); err == nil || !strings.Contains(err.Error(), `"windows/amd64" is not a platform`) {
		t.Errorf("error = %v", err)
	}
	if files := must(os.ReadDir(r.out)); len(files) != 2 {
		t.Errorf("files = %v, want an archive and its checksum", files)
	}
}
