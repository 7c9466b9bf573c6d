package discover_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/discover"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// BenchmarkAgainstTools takes the checkouts that SIGNALBOX_BENCH_REPOSITORIES lists. It hands each
// render to helm or kubectl too, fails where their objects differ from ours, and times them, one
// after another, beside `signalbox render`. Nothing is fetched.
func BenchmarkAgainstTools(b *testing.B) {
	dirs := filepath.SplitList(os.Getenv("SIGNALBOX_BENCH_REPOSITORIES"))
	if len(dirs) == 0 {
		b.Skip("set SIGNALBOX_BENCH_REPOSITORIES to a list of checkouts")
	}
	binary := testenv.Binary(b)
	for _, dir := range dirs {
		b.Run(filepath.Base(dir), func(b *testing.B) {
			renders := rendersOf(b, dir)
			var tools time.Duration
			for _, job := range renders {
				tools += job.compare(b)
			}
			for b.Loop() {
				// Exit code 3 says that some environment has a source elsewhere.
				command := exec.CommandContext(b.Context(), binary, "render", dir, "--offline")
				if err := command.Run(); err != nil && command.ProcessState.ExitCode() != 3 {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(len(renders)), "renders")
			b.ReportMetric(tools.Seconds(), "tools-s")
		})
	}
}

// doneJob is a render that succeeded, and the files that it read.
type doneJob struct {
	job             string
	request, result []byte
	files           *tree.Tree
	reads           tree.Reads
}

type recordingRunner struct {
	render.Runner
	mu   sync.Mutex
	done map[string]doneJob
}

func (r *recordingRunner) Run(ctx context.Context, job string, scope render.Scope, request []byte) ([]byte, error) {
	if job != string(render.Helm) && job != string(render.Kustomize) || scope.Files == nil {
		return r.Runner.Run(ctx, job, scope, request)
	}
	var recorder *tree.Recorder
	scope.Files, recorder = scope.Files.Record()
	result, err := r.Runner.Run(ctx, job, scope, request)
	r.mu.Lock()
	defer r.mu.Unlock()
	if reads := recorder.Reads(); err == nil {
		r.done[string(request)+scope.Files.Digest(reads)] = doneJob{job, request, result, scope.Files.Unrecorded(), reads}
	}
	return result, err
}

func rendersOf(b *testing.B, dir string) map[string]doneJob {
	runner := &recordingRunner{Runner: engines(), done: map[string]doneJob{}}
	repo := repository(nil)
	repo.Runner, repo.Branch, repo.Files = runner, "", must(tree.Dir(dir))(b)
	repo.URL, _ = tree.Git(b.Context(), dir, "config", "remote.origin.url")
	repo.Revision = func(ctx context.Context, name string) (*tree.Tree, error) {
		if files, err := tree.Commit(ctx, dir, name); err == nil {
			return files, nil
		}
		return tree.Commit(ctx, dir, "origin/"+name)
	}
	must(discover.All(b.Context(), repo))(b)
	return runner.done
}

func must[T any](value T, err error) func(*testing.B) T {
	return func(b *testing.B) T {
		if b.Helper(); err != nil {
			b.Fatal(err)
		}
		return value
	}
}

func write(b *testing.B, name string, data []byte) string {
	if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, data, 0o600)); err != nil {
		b.Fatal(err)
	}
	return name
}

// compare runs the job with its tool, and returns how long that took.
func (j doneJob) compare(b *testing.B) time.Duration {
	dir := b.TempDir()
	for _, name := range j.reads.Files() {
		if data, err := j.files.ReadFile(name); err == nil {
			write(b, filepath.Join(dir, name), data)
		}
	}
	command := j.kubectl
	if j.job == string(render.Helm) {
		command = j.helm
	}
	arguments := command(b, dir)
	run := func() []string {
		text, err := exec.CommandContext(b.Context(), testenv.Tool(b, arguments[0]), arguments[1:]...).Output()
		if err != nil {
			b.Fatalf("%q: %v", arguments, err)
		}
		return sorted(must(manifest.Parse(arguments[0], text))(b))
	}
	start := time.Now()
	theirs := run()
	took := time.Since(start)
	var output render.Output
	must(0, json.Unmarshal(j.result, &output))(b)
	if ours := sorted(output.Objects); !slices.Equal(ours, theirs) {
		// An object with a random name differs between two runs of the tool too.
		again := run()
		missing := slices.DeleteFunc(slices.Clone(theirs), func(object string) bool { return slices.Contains(ours, object) || !slices.Contains(again, object) })
		if len(ours) != len(theirs) || len(missing) > 0 {
			b.Errorf("%q gives %d objects, and we %d, without %.300q", arguments, len(theirs), len(ours), missing)
		}
	}
	return took
}

func sorted(objects []manifest.Object) []string {
	texts := make([]string, len(objects))
	for i, object := range objects {
		text, _ := json.Marshal(object.Content)
		texts[i] = object.Ref() + string(text)
	}
	slices.Sort(texts)
	return texts
}

func (j doneJob) helm(b *testing.B, dir string) []string {
	var request render.HelmRequest
	must(0, json.Unmarshal(j.request, &request))(b)
	arguments := []string{
		"helm", "template", request.ReleaseName, filepath.Join(dir, request.Chart.Path), "--namespace", request.Namespace, "--kube-version", request.KubeVersion,
		fmt.Sprint("--include-crds=", !request.SkipCRDs), fmt.Sprint("--skip-tests=", request.SkipTests), fmt.Sprint("--is-upgrade=", request.IsUpgrade),
	}
	for _, layer := range request.Values {
		arguments = append(arguments, "--values", write(b, filepath.Join(b.TempDir(), "values.yaml"), layer.Data))
	}
	for _, parameter := range request.Parameters {
		flag := "--set"
		if parameter.Flag != render.Set {
			flag += "-" + string(parameter.Flag)
		}
		arguments = append(arguments, flag, parameter.Assignment)
	}
	return arguments
}

// kubectl builds the directory through a kustomization that adds the deployer's patches.
func (j doneJob) kubectl(b *testing.B, dir string) []string {
	var request render.KustomizeRequest
	must(0, json.Unmarshal(j.request, &request))(b)
	target := filepath.Join(dir, request.Dir)
	if edits := request.Edits; len(edits.Patches) > 0 {
		outer := b.TempDir()
		wrapper := map[string]any{"resources": []string{must(filepath.Rel(outer, target))(b)}, "patches": edits.Patches}
		target = filepath.Dir(write(b, filepath.Join(outer, "kustomization.yaml"), must(json.Marshal(wrapper))(b)))
	}
	return []string{"kubectl", "kustomize", target}
}
