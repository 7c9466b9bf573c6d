package worker_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/predict/results"
	"github.com/signalbox-dev/signalbox/internal/predict/worker"
)

type files = map[string]string

const policy = "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: one}, spec: {timeout: 10}}"

func checkerOn(pool *worker.Pool) worker.Checker {
	return worker.Checker{Pool: pool, Runner: render.Cached(pool, results.NewMemory()), Decide: pool.Decide}
}

func repository(changed files) *tree.Tree {
	all := files{"prod/live/values.yaml": "a: 1\n\n\n\nb: 1\n", "30-policy/one.yaml": policy}
	maps.Copy(all, changed)
	return tree.Of(all)
}

// elsewhere has the default chart, and no application's settings.
type elsewhere struct{}

func (elsewhere) For(string) render.Sources {
	return render.SourcesFunc(func(context.Context, render.Source) (render.Fetched, error) {
		const template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {v: '{{ .Values.a }}{{ .Values.b }}'}}"
		return render.Fetched{Files: chartOf(template), Dir: ".", Digest: "abc"}, nil
	})
}

func (elsewhere) Revision(context.Context, string) (*tree.Tree, error) { return nil, fs.ErrNotExist }
func (elsewhere) AppConfig(context.Context) ([]byte, error)            { return nil, fs.ErrNotExist }

// mergedRequest is a change to a file that its branch has changed too.
func mergedRequest(checker predict.Checker) predict.Request {
	change := predict.Change{
		App: "shop", Branch: "main", Base: repository(nil),
		Head: repository(files{"prod/live/values.yaml": "a: 2\n\n\n\nb: 1\n"}),
		Tip:  repository(files{"prod/live/values.yaml": "a: 1\n\n\n\nb: 3\n"}),
	}
	return predict.Request{Change: change, Sources: elsewhere{}, Clusters: predict.Alike{
		Cluster: layout.Cluster{DefaultChart: render.Source{RepoURL: "https://git.test/chart"}},
		Load: func(ctx context.Context, _ string) (bundle.Bundle, error) {
			return checker.ReadPolicies(ctx, bundle.Place{Path: "30-policy"}, render.Scope{Files: change.Tip})
		},
	}}
}

func TestACheckInAWorkerSaysWhatOneInThisProcessSays(t *testing.T) {
	pool := newPool(t, worker.Options{})
	here, there := predict.Validator{Runner: pool, Judges: pool}, checkerOn(pool)
	want := here.Check(t.Context(), mergedRequest(here))
	if want.Verdict != report.Warn || !strings.Contains(fmt.Sprint(want.Environments), "23") {
		t.Fatalf("the merge was not judged: %+v", want)
	}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			got := there.Check(t.Context(), mergedRequest(there))
			withoutPID := cmp.Transformer("", func(text string) string { return strings.TrimLeft(text, "0123456789") })
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(report.ObjectChange{}),
				cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == ".Message" }, withoutPID)); diff != "" {
				t.Error(diff)
			}
		})
	}
	group.Wait()
}

func TestAResultCrossesWhole(t *testing.T) {
	if fields := reflect.TypeFor[predict.Result]().NumField(); fields != 4 {
		t.Errorf("predict.Result has %d fields; carry the new one in plainResult", fields)
	}
}

func TestPoliciesArriveUnparsedAndKeepTheirErrors(t *testing.T) {
	checker := checkerOn(newPool(t, worker.Options{}))
	read := func(path string, changed files) (bundle.Bundle, error) {
		return checker.ReadPolicies(t.Context(), bundle.Place{Path: path}, render.Scope{Files: repository(changed)})
	}
	first, err := read("30-policy", nil)
	if err != nil || first.Objects != nil || first.Count() != 1 {
		t.Fatalf("got %+v, %v", first, err)
	}
	for text, alike := range map[string]bool{"# Why.\n" + policy: true, strings.Replace(policy, "10", "11", 1): false} {
		if other, err := read("30-policy", files{"30-policy/one.yaml": text}); err != nil || other.JudgesLike(first) != alike {
			t.Errorf("%s: got %v; want alike to be %t", text, err, alike)
		}
	}
	if _, err := read("absent", nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing path gave %v", err)
	}
}

func TestAFileThatFillsAWorkerFailsItsOwnCheckAlone(t *testing.T) {
	checker := checkerOn(newPool(t, worker.Options{MemoryBytes: 64 << 20}))
	// Merging by lines holds each line's place, however little a parser would.
	lines := func(first string) *tree.Tree {
		return repository(files{"prod/live/values.yaml": first + strings.Repeat("\n", 8<<20)})
	}
	greedy := mergedRequest(checker)
	greedy.Base, greedy.Head, greedy.Tip = lines("a: 1"), lines("a: 2"), lines("a: 3")

	// The sound check is under way when the worker that they share dies.
	sound, begun, died := mergedRequest(checker), make(chan struct{}), make(chan struct{})
	load, announce := sound.Clusters.Policies, sync.OnceFunc(func() { close(begun) })
	sound.Clusters = predict.WithPolicies(sound.Clusters, func(ctx context.Context, name string) (bundle.Bundle, error) {
		announce()
		<-died
		return load(ctx, name)
	})
	var group sync.WaitGroup
	group.Go(func() {
		if got := checker.Check(t.Context(), sound); got.Verdict != report.Warn {
			t.Errorf("the sound check gave %+v", got.Report)
		}
	})
	<-begun
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := checker.Check(t.Context(), greedy)
	runtime.ReadMemStats(&after)
	close(died)
	group.Wait()
	if got.Verdict != report.Error || !strings.Contains(fmt.Sprint(got.Environments), "limit of 64 MiB of memory") {
		t.Errorf("got %.500s", fmt.Sprint(got.Report))
	}
	if spent := after.TotalAlloc - before.TotalAlloc; spent > 32<<20 {
		t.Errorf("the parent allocated %d MiB", spent>>20)
	}
}
