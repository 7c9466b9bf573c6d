package render_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/results"
)

const echo render.Job[string, string] = "echo"

// echoEngine answers with a file, a source's digest and the first API, and counts its runs.
func echoEngine(runs *int) render.Engines {
	return render.Engines{echo.Engine(func(ctx context.Context, scope render.Scope, name string) (string, error) {
		*runs++
		data, err := scope.Files.ReadFile(name)
		fetched, fetchErr := scope.Fetch(ctx, render.Source{RepoURL: "https://git.test/a"})
		apis, apisErr := scope.APIs(ctx)
		return string(data) + fetched.Digest + apis[0], errors.Join(err, fetchErr, apisErr)
	})}
}

func scopeOf(files map[string]string, digest, api string) render.Scope {
	return render.Scope{
		Files: tree.Of(files),
		Sources: render.SourcesFunc(func(context.Context, render.Source) (render.Fetched, error) {
			return render.Fetched{Digest: digest}, nil
		}),
		ServedAPIs: func(context.Context) ([]string, error) { return []string{api}, nil },
	}
}

func TestAJobRunsAgainOnlyIfWhatItConsultedChanged(t *testing.T) {
	runs := 0
	runner := render.Cached(echoEngine(&runs), results.NewMemory())
	for _, step := range []struct {
		name, file, other, digest, api string
		runs                           int
	}{
		{"first", "a", "", "1", "x", 1},
		{"another file changes", "a", "edited", "1", "x", 1},
		{"its file changes", "b", "", "1", "x", 2},
		{"its source moves", "b", "", "2", "x", 3},
		{"the cluster's APIs change", "b", "", "2", "y", 4},
		{"all is as at first", "a", "", "1", "x", 4},
	} {
		scope := scopeOf(map[string]string{"file": step.file, "other": step.other}, step.digest, step.api)
		files, recorder := scope.Files.Record()
		scope.Files = files
		got, err := echo.Run(t.Context(), runner, scope, "file")
		if err != nil || got != step.file+step.digest+step.api || runs != step.runs || !slices.Equal(recorder.Reads().Files(), []string{"file"}) {
			t.Errorf("%s: got %q, %v after %d runs, with reads %v", step.name, got, err, runs, recorder.Reads())
		}
	}
}

func TestOnlyOnceKeepsAFailure(t *testing.T) {
	for want, wrap := range map[int]func(render.Runner) render.Runner{2: func(r render.Runner) render.Runner { return render.Cached(r, results.NewMemory()) }, 1: render.Once} {
		runs := 0
		runner := wrap(echoEngine(&runs))
		for range 2 {
			if _, err := echo.Run(t.Context(), runner, scopeOf(nil, "1", "x"), "absent"); err == nil {
				t.Error("the failure was lost")
			}
		}
		if runs != want {
			t.Errorf("ran %d times, want %d", runs, want)
		}
	}
}
