package worker

import (
	"context"
	"errors"
	"sync"

	"k8s.io/utils/lru"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// keptBundles is how many compiled bundles a process keeps.
const keptBundles = 16

type bundleKey struct{ kubeVersion, digest string }

// compiler compiles each bundle once, in this process.
type compiler struct {
	compile admission.Compile
	mu      sync.Mutex
	judges  *lru.Cache
}

func newCompiler(compile admission.Compile) *compiler {
	return &compiler{compile: compile, judges: lru.New(keptBundles)}
}

func (c *compiler) judge(ctx context.Context, kubeVersion, digest string, standing func() ([]manifest.Object, error)) (admission.Judge, error) {
	if c.compile == nil {
		return nil, errors.New("this build of signalbox has no admission engine")
	}
	key := bundleKey{kubeVersion, digest}
	c.mu.Lock()
	compiled, ok := c.judges.Get(key)
	if !ok {
		compiled = sync.OnceValues(func() (admission.Judge, error) {
			objects, err := standing()
			if err != nil {
				return nil, err
			}
			return c.compile(ctx, kubeVersion, objects)
		})
		c.judges.Add(key, compiled)
	}
	c.mu.Unlock()
	judge, err := compiled.(func() (admission.Judge, error))()
	if err != nil && ctx.Err() != nil {
		c.judges.Remove(key)
	}
	return judge, err
}
