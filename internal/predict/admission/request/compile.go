package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/watchdog"
)

// CompileEach compiles the objects that pick accepts on every core, in order of namespace and name.
// Its error names the file and the policy of each that failed.
func CompileEach[T any](
	ctx context.Context, objects []manifest.Object, pick func(manifest.Object) bool,
	compile func(manifest.Object) (T, error),
) ([]T, error) {
	picked := slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool { return !pick(object) })
	slices.SortStableFunc(picked, func(a, b manifest.Object) int {
		return cmp.Or(cmp.Compare(a.Namespace(), b.Namespace()), cmp.Compare(a.Name(), b.Name()))
	})
	compiled, errs := make([]T, len(picked)), make([]error, len(picked))
	Parallel(len(picked), func(i int) {
		defer watchdog.Step(ctx, picked[i].Ref())()
		err := Guard(func() (err error) {
			if err = ctx.Err(); err == nil {
				compiled[i], err = compile(picked[i])
			}
			return err
		})
		if err != nil {
			const format = "%s: %s is not valid, so no cluster could hold it: %w; correct it"
			errs[i] = fmt.Errorf(format, picked[i].Position(), picked[i].Ref(), err)
		}
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return compiled, errors.Join(errs...)
}

// Parallel calls work with each number below count, on every core.
func Parallel(count int, work func(int)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range count {
		group.Go(func() error { work(i); return nil })
	}
	_ = group.Wait()
}

// Guard turns a library's panic on odd input into an error, so that it spoils one answer only.
func Guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the engine failed: %v", cause)
		}
	}()
	return work()
}

// Reach is the namespaces that a policy is confined to by their labels.
type Reach struct {
	Policy string
	// Covers reports whether the policy applies in a namespace with these labels.
	Covers func(labels map[string]string) bool
}
