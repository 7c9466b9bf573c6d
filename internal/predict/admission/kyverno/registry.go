package kyverno

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// Shelf holds what registries have said for one batch, and notes what else its policies ask them.
type Shelf struct {
	replies map[admission.Question]admission.Reply

	mu    sync.Mutex
	asked map[admission.Question]bool
}

type shelfKey struct{}

// WithShelf returns a context in which policies are answered from these replies.
func WithShelf(ctx context.Context, replies []admission.Reply) (context.Context, *Shelf) {
	shelf := &Shelf{replies: map[admission.Question]admission.Reply{}, asked: map[admission.Question]bool{}}
	for _, reply := range replies {
		shelf.replies[reply.Question] = reply
	}
	for _, reply := range replies {
		// An image that has been pinned is asked for again, by its digest.
		if pinned := reply.Question; reply.Presence == admission.Present && reply.Part == admission.Manifests {
			pinned.Name = reply.Digest
			shelf.replies[pinned] = reply
		}
	}
	return context.WithValue(ctx, shelfKey{}, shelf), shelf
}

// Asked returns the questions that had no reply, in a fixed order.
func (s *Shelf) Asked() []admission.Question {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Keys(s.asked), func(a, b admission.Question) int {
		return cmp.Or(cmp.Compare(a.Repository, b.Repository), cmp.Compare(a.Part, b.Part), cmp.Compare(a.Name, b.Name))
	})
}

func (s *Shelf) find(question admission.Question) admission.Reply {
	if s == nil {
		return admission.Reply{}
	}
	reply, found := s.replies[question]
	if !found {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.asked[question] = true
	}
	return reply
}

// What a rule needs that a registry has not answered.
const (
	needsRegistry = "a registry"
	needsToVerify = "a registry, to verify the images"
)

// registry is every registry as one request's policies see it: a transport that answers from the shelf,
// and makes the rule undecided where that has nothing.
type registry struct {
	r     *request.Request
	shelf *Shelf
	needs string
	// skipsLog says that the policy wants a transparency log, and is run without.
	skipsLog bool
	// mu guards r, since cosign verifies an image's signatures side by side.
	mu sync.Mutex
}

func newRegistry(ctx context.Context, r *request.Request, needs string) *registry {
	shelf, _ := ctx.Value(shelfKey{}).(*Shelf)
	return &registry{r: r, shelf: shelf, needs: needs}
}

func (g *registry) options(ctx context.Context) []remote.Option {
	return []remote.Option{remote.WithContext(ctx), remote.WithTransport(g)}
}

func (g *registry) need(what string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.r.Need(what)
}

var registryPath = lazy.Regexp(`^/v2/(.+)/(manifests|blobs|referrers)/([^/]+)$`)

func (g *registry) RoundTrip(call *http.Request) (*http.Response, error) {
	if call.URL.Path == "/v2/" {
		return respond(call, http.StatusOK, admission.Reply{}), nil
	}
	parts := registryPath().FindStringSubmatch(call.URL.Path)
	if parts == nil {
		return nil, g.need(g.needs)
	}
	host := call.URL.Host
	if host == name.DefaultRegistry {
		host = "docker.io"
	}
	question := admission.Question{Repository: host + "/" + parts[1], Part: admission.Part(parts[2]), Name: parts[3]}
	switch reply := g.shelf.find(question); {
	case reply.Presence == admission.Absent:
		what := strings.TrimSuffix(parts[2], "s")
		reply.Data = []byte(`{"errors":[{"code":"` + strings.ToUpper(what) + `_UNKNOWN","message":"` + what + ` unknown"}]}`)
		return respond(call, http.StatusNotFound, reply), nil
	case reply.Presence == admission.Present:
		if service := serviceToVerify(reply, g.skipsLog); service != "" {
			return nil, g.need(service)
		}
		return respond(call, http.StatusOK, reply), nil
	case reply.Why != "":
		return nil, g.need(g.needs + " (" + reply.Why + ")")
	}
	return nil, g.need(g.needs)
}

func respond(call *http.Request, status int, reply admission.Reply) *http.Response {
	header := http.Header{}
	header.Set("Content-Type", reply.MediaType)
	header.Set("Content-Length", strconv.Itoa(len(reply.Data)))
	header.Set("Docker-Content-Digest", reply.Digest)
	return &http.Response{
		StatusCode: status, Header: header, Request: call,
		ContentLength: int64(len(reply.Data)), Body: io.NopCloser(bytes.NewReader(reply.Data)),
	}
}
