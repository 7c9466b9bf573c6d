package worker_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/helm"
	"github.com/signalbox-dev/signalbox/internal/predict/worker"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/spawn"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/watchdog"
)

// probe has a worker do what its request says.
const probe render.Job[string, string] = "probe"

// escape has it try what confinement must refuse.
const escape render.Job[string, string] = "escape"

func TestMain(m *testing.M) {
	if !slices.Equal(os.Args[1:], []string{spawn.Argument}) {
		os.Exit(m.Run())
	}
	if worker.Serve(render.Engines{helm.Engine(), probe.Engine(doProbe), escape.Engine(tryEscape)}, compile) != nil {
		os.Exit(1)
	}
}

func doProbe(ctx context.Context, scope render.Scope, request string) (string, error) {
	switch verb, argument, _ := strings.Cut(request, " "); verb {
	case "pid":
		_, _ = fmt.Fprintln(os.Stdout, "noise")
		return strconv.Itoa(os.Getpid()), nil
	case "getenv":
		return os.Getenv(argument), nil
	case "get":
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, argument, nil)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return "", err
		}
		return response.Status, response.Body.Close()
	case "fetch":
		fetched, err := scope.Fetch(ctx, render.Source{RepoURL: "https://git.test/a"})
		if err != nil {
			return "", err
		}
		data, err := fetched.Files.ReadFile(argument)
		return string(data), err
	case "exit":
		os.Exit(1)
	case "hang":
		_, _ = scope.APIs(ctx)
		time.Sleep(time.Hour)
	}
	panic(request)
}

// pidJudge reports the process, the version and the number of policies that it judged with.
type pidJudge struct{ description string }

func compile(_ context.Context, kubeVersion string, bundled []manifest.Object) (admission.Judge, error) {
	if len(bundled) > 1 {
		return nil, errors.New("one policy is enough")
	}
	return pidJudge{fmt.Sprint(os.Getpid(), " ", kubeVersion, " ", len(bundled))}, nil
}

func (j pidJudge) APIVersions() []string { return []string{"example.com/v1"} }

// testOver ends the runaways that a test has left behind in its own process.
var testOver atomic.Bool

func (j pidJudge) Judge(ctx context.Context, batch admission.Batch) admission.Outcome {
	watchdog.Step(ctx, "ClusterPolicy/quick")()
	defer watchdog.Step(ctx, "ClusterPolicy/"+batch.Namespace)()
	var held [][]byte
	for !testOver.Load() && (batch.Namespace == "endless" || batch.Namespace == "greedy") {
		if batch.Namespace == "greedy" && len(held) < 150 {
			held = append(held, make([]byte, 1<<20))
		}
		runtime.Gosched()
	}
	return admission.Unjudged(batch.Objects, finding.Finding{Result: finding.Warn, Message: j.description})
}

func newPool(t *testing.T, options worker.Options) *worker.Pool {
	t.Helper()
	pool := worker.NewPool(options)
	t.Cleanup(pool.Close)
	return pool
}

func chartOf(template string) *tree.Tree {
	return tree.Of(map[string]string{"Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "templates/a.yaml": template})
}

func renderChart(t *testing.T, pool *worker.Pool, files *tree.Tree) (render.Output, error) {
	t.Helper()
	return render.Helm.Run(t.Context(), pool, render.Scope{Files: files}, render.HelmRequest{ReleaseName: "shop"})
}

const (
	endless = "{{ range until 100000 }}{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}{{ end }}"
	sound   = "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }}"
)

func TestFault16ARunawayChartIsStoppedAndThePoolGoesOn(t *testing.T) {
	for name, tc := range map[string]struct {
		template, want string
		cpu            time.Duration
	}{
		"an endless loop":   {endless, "processor time", 500 * time.Millisecond},
		"a text that grows": {`{{ $s := "x" }}{{ range until 60 }}{{ $s = print $s $s }}{{ end }}`, "256 MiB of memory", time.Minute},
		"one huge text":     {`{{ repeat 1000000000000 "x" }}`, "256 MiB of memory", time.Minute},
		"endless recursion": {`{{ $d := dict }}{{ $_ := set $d "self" $d }}{{ print $d }}`, "stopped", time.Minute},
		"too much output":   {"{apiVersion: v1, kind: A, a: {{ repeat 6000000 \"<\" }}}", "larger than 32 MiB", time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			pool := newPool(t, worker.Options{RenderCPU: tc.cpu, MemoryBytes: 256 << 20})
			files, recorder := chartOf(tc.template).Record()
			if _, err := renderChart(t, pool, files); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want %q", err, tc.want)
			}
			if !slices.Contains(recorder.Reads().Files(), "templates/a.yaml") {
				t.Errorf("the reads were lost: %v", recorder.Reads())
			}
			if output, err := renderChart(t, pool, chartOf(sound)); err != nil || output.Objects[0].Ref() != "ConfigMap/shop" {
				t.Errorf("the next render gave %v, %v", output, err)
			}
		})
	}
}

func TestAChartThatAlwaysRunsAwayIsGivenUpOn(t *testing.T) {
	pool, files := newPool(t, worker.Options{RenderCPU: 200 * time.Millisecond}), chartOf(endless)
	for i := range 6 {
		if _, err := renderChart(t, pool, files); err == nil || strings.Contains(err.Error(), "not tried") != (i >= 4) {
			t.Errorf("render %d: got %v", i, err)
		}
	}
}

func TestOneTreeCannotHoldEveryWorker(t *testing.T) {
	pool := newPool(t, worker.Options{RenderCPU: time.Hour})
	ctx, cancel := context.WithCancel(t.Context())
	hanging := make(chan struct{}, 100)
	scope := render.Scope{Files: tree.Of(nil), ServedAPIs: func(context.Context) ([]string, error) {
		hanging <- struct{}{}
		return nil, nil
	}}
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() {
			if _, err := probe.Run(ctx, pool, scope, "hang"); !errors.Is(err, context.Canceled) {
				t.Errorf("a cancelled job gave %v", err)
			}
		})
	}
	for range min(runtime.GOMAXPROCS(0), 6) {
		<-hanging
	}
	if _, err := renderChart(t, pool, chartOf(sound)); err != nil {
		t.Error(err)
	}
	cancel()
	group.Wait()
}

func TestAWorkerHasNoCredentialsAndNoNetwork(t *testing.T) {
	t.Setenv("SIGNALBOX_ADMIN_TOKEN", "hunter2")
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a worker made a request") }))
	defer server.Close()
	pool := newPool(t, worker.Options{})
	if got, err := probe.Run(t.Context(), pool, render.Scope{}, "getenv SIGNALBOX_ADMIN_TOKEN"); got != "" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := probe.Run(t.Context(), pool, render.Scope{}, "get "+server.URL); err == nil {
		t.Error("the request succeeded")
	}
}

func TestAWorkerStaysWarmAndIsReplacedIfItDies(t *testing.T) {
	pool := newPool(t, worker.Options{})
	pid := func() int {
		text, err := probe.Run(t.Context(), pool, render.Scope{}, "pid")
		if err != nil {
			t.Fatal(err)
		}
		pid, _ := strconv.Atoi(text)
		return pid
	}
	first := pid()
	if _, err := probe.Run(t.Context(), pool, render.Scope{}, "panic"); err == nil || pid() != first {
		t.Errorf("a panic gave %v, or cost the worker", err)
	}
	if process, err := os.FindProcess(first); err != nil || process.Kill() != nil {
		t.Fatal("the worker could not be killed")
	}
	if pid() == first {
		t.Error("a dead worker answered")
	}
}

func TestASlowSourceIsFetchedOnceAndKeepsNoWorker(t *testing.T) {
	pool, fetches := newPool(t, worker.Options{}), 0
	scope := render.Scope{Files: tree.Of(nil)}
	scope.Sources = render.SourcesFunc(func(ctx context.Context, _ render.Source) (render.Fetched, error) {
		fetches++
		time.Sleep(100 * time.Millisecond)
		_, err := probe.Run(ctx, pool, scope, "pid")
		return render.Fetched{Files: tree.Of(map[string]string{"a": "remote"})}, err
	})
	if got, err := probe.Run(t.Context(), pool, scope, "fetch a"); got != "remote" || err != nil || fetches != 1 {
		t.Errorf("got %q, %v after %d fetches", got, err, fetches)
	}
}

func TestEachKubernetesVersionIsJudgedInItsOwnProcess(t *testing.T) {
	pool := newPool(t, worker.Options{Compile: compile, JudgeCPU: 300 * time.Millisecond})
	one := bundle.Bundle{Digest: "one", Objects: make([]manifest.Object, 1)}
	judged := func(version string, batch admission.Batch) admission.Outcome {
		judge, err := pool.Judge(t.Context(), version, one)
		if err != nil || !slices.Equal(judge.APIVersions(), []string{"example.com/v1"}) {
			t.Fatalf("%s: got %v, %v", version, judge, err)
		}
		return judge.Judge(t.Context(), batch)
	}
	pids := map[string]string{}
	for _, version := range []string{"1.34", "1.35", "1.35.2", "1.36"} {
		pid, rest, _ := strings.Cut(judged(version, admission.Batch{}).Findings[0].Message, " ")
		if pids[version] = pid; rest != version+" 1" {
			t.Errorf("%s was judged as %s", version, rest)
		}
	}
	if own := strconv.Itoa(os.Getpid()); pids["1.34"] != own || pids["1.35"] == own || pids["1.35"] != pids["1.35.2"] || pids["1.35"] == pids["1.36"] {
		t.Errorf("the processes are %v, and this is %s", pids, own)
	}
	outcome := judged("1.35", admission.Batch{Namespace: "endless", Objects: make([]manifest.Object, 1)})
	if outcome.Findings[0].Result != finding.Error || len(outcome.Resources) != 1 || outcome.Resources[0].Admitted != nil {
		t.Errorf("a policy that never ends gave %+v", outcome)
	}
	if _, err := pool.Judge(t.Context(), "1.35", bundle.Bundle{Digest: "two", Objects: make([]manifest.Object, 2)}); err == nil || err.Error() != "one policy is enough" {
		t.Errorf("policies that do not compile gave %v", err)
	}
}

func TestARunawayPolicyIsNamedWhereverItRuns(t *testing.T) {
	for _, inProcess := range []admission.Compile{nil, compile} {
		for policy, tc := range map[string]struct {
			cpu  time.Duration
			want string
		}{
			"endless": {200 * time.Millisecond, "ClusterPolicy/endless was stopped at its limit of 200ms of processor time"},
			"greedy":  {time.Minute, "ClusterPolicy/greedy was stopped at its limit of 100 MiB of memory"},
		} {
			runtime.GC()
			testOver.Store(false)
			pool := newPool(t, worker.Options{Compile: inProcess, JudgeCPU: tc.cpu, MemoryBytes: 100 << 20})
			judge, err := pool.Judge(t.Context(), "", bundle.Bundle{})
			if err != nil {
				t.Fatal(err)
			}
			got := judge.Judge(t.Context(), admission.Batch{Namespace: policy}).Findings[0]
			if got.Result != finding.Error || !strings.Contains(got.Message, tc.want) {
				t.Errorf("in this process: %t: got %+v, want %q", inProcess != nil, got, tc.want)
			}
			testOver.Store(true)
			pool.Close()
			time.Sleep(50 * time.Millisecond)
		}
	}
}

func TestAJobThatKillsThreeWorkersFails(t *testing.T) {
	pool := newPool(t, worker.Options{})
	if _, err := probe.Run(t.Context(), pool, render.Scope{}, "exit"); err == nil || !strings.Contains(err.Error(), "3 times") {
		t.Errorf("got %v", err)
	}
}
