package worker

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/link"
)

// keptBundles is how many compiled or unpacked bundles a process keeps.
const keptBundles = 16

type bundleKey struct{ kubeVersion, digest string }

type compiled func() (admission.Judge, error)

// compiler compiles each bundle once, in this process.
type compiler struct {
	compile admission.Compile
	mu      sync.Mutex
	judges  *lru.Cache[bundleKey, compiled]
}

func newCompiler(compile admission.Compile) *compiler {
	return &compiler{compile: compile, judges: newCache[bundleKey, compiled](keptBundles)}
}

func (c *compiler) judge(ctx context.Context, key bundleKey, objects []manifest.Object) (admission.Judge, error) {
	if c.compile == nil {
		return nil, errors.New("this build of signalbox has no admission engine")
	}
	c.mu.Lock()
	judge, ok := c.judges.Get(key)
	if !ok {
		// A judge outlasts whoever first asked for it.
		lasting := context.WithoutCancel(ctx)
		judge = sync.OnceValues(func() (admission.Judge, error) { return c.compile(lasting, key.kubeVersion, objects) })
		c.judges.Add(key, judge)
	}
	c.mu.Unlock()
	return judge()
}

// decide is the Decide of the process that does the work.
func (c *compiler) decide(ctx context.Context, asked Case) ([]byte, error) {
	key := bundleKey{asked.KubeVersion, asked.Digest}
	objects := asked.bundled
	if objects == nil && !c.judges.Contains(key) {
		reply, err := asked.Ask(ctx, link.Call{Topic: askObjects})
		if err == nil {
			err = decode(reply.Data, &objects)
		}
		if err != nil {
			return nil, err
		}
	}
	judge, err := c.judge(ctx, key, objects)
	if err != nil {
		return nil, err
	}
	if len(asked.Batch) == 0 {
		return json.Marshal(judge.APIVersions())
	}
	if asked.parsed == nil {
		if err := decode(asked.Batch, &asked.parsed); err != nil {
			return nil, err
		}
	}
	return json.Marshal(judge.Judge(ctx, *asked.parsed))
}
