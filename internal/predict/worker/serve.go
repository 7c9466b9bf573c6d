package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"k8s.io/utils/lru"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

const (
	// keptTrees is how many trees a worker keeps the files of.
	keptTrees = 8
	// maxResultBytes bounds what a task can make its parent hold.
	maxResultBytes = 32 << 20
)

// Serve turns this process into a worker until its parent closes standard input.
func Serve(engines render.Engines, compile admission.Compile) error {
	w := &server{
		wire: newWire(os.Stdin, os.Stdout), engines: engines, compiler: newCompiler(compile),
		trees: lru.New(keptTrees),
	}
	// Whatever a library prints must not reach the wire.
	os.Stdout = os.Stderr
	refuseNetwork()
	// A signal to the whole process group is for the parent, which may have checks to finish.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	err := w.send(message{})
	for err == nil {
		var next task
		if err = w.wire.decoder.Decode(&next); err == nil {
			result := w.do(context.Background(), next)
			err = w.send(message{Result: &result})
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// refuseNetwork is a backstop for the engines, which are each kept from calling out.
func refuseNetwork() {
	refuse := func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("rendering and judging may not use the network")
	}
	http.DefaultTransport = &http.Transport{DialContext: refuse}
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: refuse}
}

type server struct {
	// mu keeps the questions of a task's goroutines apart.
	mu       sync.Mutex
	wire     *wire
	engines  render.Engines
	compiler *compiler
	trees    *lru.Cache
}

func (w *server) do(ctx context.Context, t task) (result answer) {
	defer watch(t.CPU, t.MemoryBytes)()
	defer func() {
		if cause := recover(); cause != nil {
			result = result.with(fmt.Errorf("the engine failed: %v", cause))
		}
	}()
	var err error
	if t.Job != "" {
		result.Data, err = w.engines.Run(ctx, t.Job, w.scope(t.Files), t.Payload)
	} else {
		result, err = w.judge(ctx, t)
	}
	if len(result.Data) > maxResultBytes {
		err = fmt.Errorf("its output is larger than %d MiB; split the environment", maxResultBytes>>20)
	}
	return result.with(err)
}

func (w *server) judge(ctx context.Context, t task) (answer, error) {
	judge, err := w.compiler.judge(ctx, t.KubeVersion, t.Digest, func() ([]manifest.Object, error) {
		reply := w.ask(question{Topic: askStanding})
		if err := reply.err(); err != nil {
			return nil, err
		}
		var standing []manifest.Object
		err := json.Unmarshal(reply.Data, &standing)
		return standing, err
	})
	if err != nil {
		return answer{}, err
	}
	if len(t.Payload) == 0 {
		return answer{APIs: judge.APIVersions()}, nil
	}
	var batch admission.Batch
	if err := json.Unmarshal(t.Payload, &batch); err != nil {
		return answer{}, err
	}
	outcome, err := json.Marshal(judge.Judge(ctx, batch))
	return answer{Data: outcome}, err
}

func (w *server) scope(files tree.Location) render.Scope {
	return render.Scope{
		// The parent hears of reads at once, since it needs them most when the worker does not survive.
		Files: w.open(files).Watch(func(reads tree.Reads) { _ = w.send(message{Reads: reads}) }),
		Sources: render.SourcesFunc(func(_ context.Context, source render.Source) (render.Fetched, error) {
			reply := w.ask(question{Topic: askSource, Source: source})
			if err := reply.err(); err != nil {
				return render.Fetched{}, err
			}
			return render.Fetched{Files: w.open(reply.Files), Dir: reply.Dir, Version: reply.Version, Digest: reply.Digest}, nil
		}),
		ServedAPIs: func(context.Context) ([]string, error) {
			reply := w.ask(question{Topic: askAPIs})
			return reply.APIs, reply.err()
		},
	}
}

func (w *server) open(location tree.Location) *tree.Tree {
	files, ok := w.trees.Get(location.Store)
	if !ok {
		files = tree.New(parentStore{w, location.Store})
		w.trees.Add(location.Store, files)
	}
	return files.(*tree.Tree).At(location)
}

func (w *server) send(m message) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.wire.send(m)
}

func (w *server) ask(q question) answer {
	w.mu.Lock()
	defer w.mu.Unlock()
	var reply answer
	err := w.wire.send(message{Question: &q})
	if err == nil {
		err = w.wire.decoder.Decode(&reply)
	}
	return reply.with(err)
}

// parentStore is a store of the parent's.
type parentStore struct {
	server *server
	id     uint64
}

func (s parentStore) List(dir string) ([]tree.Entry, error) {
	reply := s.server.ask(question{Topic: askListing, Store: s.id, Path: dir})
	return reply.Entries, reply.err()
}

func (s parentStore) Read(name string) ([]byte, error) {
	reply := s.server.ask(question{Topic: askContent, Store: s.id, Path: name})
	return reply.Data, reply.err()
}
