package cluster_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/cluster"
)

// recordedCase is a cluster's bundled objects, and requests with the answers that a real
// kube-apiserver and Kyverno gave. testdata/recorded/README.md has the format.
type recordedCase struct {
	Name    string
	content map[string]any
}

func recordedCases(t testing.TB) []recordedCase {
	t.Helper()
	files, err := filepath.Glob("testdata/recorded/*.jsonl")
	if err != nil || len(files) == 0 {
		t.Fatalf("no recorded cases: %v", err)
	}
	var cases []recordedCase
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		documents, err := manifest.Documents(file, data)
		if err != nil {
			t.Fatal(err)
		}
		for _, document := range documents {
			content, _ := document.Value.(map[string]any)
			cases = append(cases, recordedCase{manifest.String(content, "name"), content})
		}
	}
	return cases
}

func (c recordedCase) prepare(t testing.TB) (admission.Judge, admission.Batch) {
	t.Helper()
	var bundled []manifest.Object
	for _, content := range manifest.Maps(c.content, "cluster") {
		bundled = append(bundled, manifest.Object{Content: content, File: c.Name})
	}
	judge, err := cluster.Compile(t.Context(), kubeVersion, bundled)
	if err != nil {
		t.Fatal(err)
	}
	batch := admission.Batch{User: admission.User{Name: manifest.String(c.content, "user", "name"), Groups: manifest.Strings(c.content, "user", "groups")}}
	for _, request := range manifest.Maps(c.content, "requests") {
		batch.Objects = append(batch.Objects, manifest.Object{Content: manifest.Map(request, "object")})
		if previous := manifest.Map(request, "previous"); previous != nil {
			batch.Previous = append(batch.Previous, manifest.Object{Content: previous})
		}
	}
	return judge, batch
}

func TestAnswersAreThoseOfARealCluster(t *testing.T) {
	for _, recorded := range recordedCases(t) {
		t.Run(recorded.Name, func(t *testing.T) {
			t.Parallel()
			judge, batch := recorded.prepare(t)
			outcome := judge.Judge(t.Context(), batch)
			for i, request := range manifest.Maps(recorded.content, "requests") {
				if got := outcome.Resources[i].Admitted; got != nil && *got == request["admitted"] {
					continue
				}
				t.Errorf("%s: the cluster's answer was %v %v", batch.Objects[i].Ref(), request["admitted"], request["message"])
				for _, finding := range outcome.ByObject[i] {
					t.Logf("we said: %+v", finding)
				}
			}
		})
	}
}
