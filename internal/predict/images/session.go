package images

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/memo"
	"github.com/signalbox-dev/signalbox/internal/predict/results"
)

// The limits on one check.
const (
	deadline        = 5 * time.Second
	maxQuestions    = 5000
	maxBytes        = 32 << 20
	requestsPerHost = 32
)

// Options say how a session reaches registries.
type Options struct {
	// Client is called when the first request is to be made.
	Client func() *oci.Client
	// Allowed, if set, confines the session to each cluster's allowance.
	Allowed func(cluster string) Allowance
	// Kept, if set, holds content by its digest from one session to the next.
	Kept results.Store
	// Deadline is how long the session waits in all; 5 s if zero.
	Deadline time.Duration
}

// Session is the Registries of one check. It asks each thing once, and is safe for concurrent use.
type Session struct {
	Options
	clock clock
	// over is closed once the time is used up, or the session is closed.
	over  <-chan struct{}
	Close func()

	client     func(view) (*oci.Client, error)
	repository func(place) (*oci.Repository, error)
	turns      func(host string) (chan struct{}, error)
	lookUp     func(lookUp) (*pending, error)
	allowances sync.Map

	questions, bytes atomic.Int64
}

// view is whose eyes a repository is seen with. Clusters with one allowance share theirs.
type view struct {
	allowance *Allowance
	anonymous bool
}

type place struct {
	view
	repository string
}

type lookUp struct {
	view
	admission.Question
}

// pending is a reply on its way, which may be read once done is closed.
type pending struct {
	done  chan struct{}
	reply admission.Reply
}

// NewSession makes its requests under ctx.
func NewSession(ctx context.Context, options Options) *Session {
	ctx, cancel := context.WithCancel(ctx)
	options.Deadline, options.Client = cmp.Or(options.Deadline, deadline), sync.OnceValue(options.Client)
	s := &Session{Options: options, clock: clock{left: options.Deadline, expire: cancel}, over: ctx.Done(), Close: cancel}
	s.client = memo.Func(func(v view) (*oci.Client, error) {
		reach := oci.Reach{Anonymous: v.anonymous}
		if v.allowance != nil {
			reach.IsListed = v.allowance.lists
		}
		return s.Client().Glancing(reach), nil
	})
	s.repository = memo.Func(func(p place) (*oci.Repository, error) {
		client, _ := s.client(p.view)
		return client.Repository(p.repository)
	})
	s.turns = memo.Func(func(string) (chan struct{}, error) { return make(chan struct{}, requestsPerHost), nil })
	s.lookUp = memo.Func(func(l lookUp) (*pending, error) { return s.start(ctx, l), nil })
	return s
}

// Ask implements Registries.
func (s *Session) Ask(ctx context.Context, cluster string, questions []admission.Question) []admission.Reply {
	replies, started := Unasked(questions), map[int]*pending{}
	for i, question := range questions {
		if isExample(question.Host()) || !isWellFormed(question) {
			continue
		}
		if v, allowed := s.viewOf(cluster, question.Repository); allowed {
			started[i], _ = s.lookUp(lookUp{v, question})
		} else {
			replies[i].Presence, replies[i].Why = admission.Unlisted, question.Repository+" is not among allowedRegistries"
		}
	}
	defer s.clock.wait()()
	for i, p := range started {
		replies[i] = s.await(ctx, p, questions[i])
	}
	return replies
}

func (s *Session) viewOf(cluster, repository string) (_ view, allowed bool) {
	if s.Allowed == nil {
		return view{}, true
	}
	allowance := s.Allowed(cluster)
	shared, _ := s.allowances.LoadOrStore(fmt.Sprintf("%q", allowance), &allowance)
	allowed, withLogin := allowance.covers(repository)
	return view{allowance: shared.(*Allowance), anonymous: !withLogin}, allowed
}

// await does not count on a request to end in time, since a credential helper heeds no deadline.
func (s *Session) await(ctx context.Context, p *pending, question admission.Question) admission.Reply {
	select {
	case <-p.done:
	case <-s.over:
	case <-ctx.Done():
	}
	select {
	case <-p.done:
		return p.reply
	default:
		return s.late(question)
	}
}

func unanswered(question admission.Question, excuse string) admission.Reply {
	return admission.Reply{Question: question, Presence: admission.Unanswered, Why: question.Host() + " " + excuse}
}

func (s *Session) late(question admission.Question) admission.Reply {
	return unanswered(question, fmt.Sprintf("did not answer within the check's %s", s.Deadline))
}

func (s *Session) start(ctx context.Context, l lookUp) *pending {
	p := &pending{done: make(chan struct{})}
	if s.questions.Add(1) > maxQuestions {
		p.reply = unanswered(l.Question, fmt.Sprintf("was not asked, since a check makes at most %d look-ups", maxQuestions))
		close(p.done)
		return p
	}
	go func() {
		defer close(p.done)
		turns, _ := s.turns(l.Host())
		turns <- struct{}{}
		defer func() { <-turns }()
		p.reply = s.answer(ctx, l)
	}()
	return p
}

func (s *Session) answer(ctx context.Context, l lookUp) admission.Reply {
	tooMuch := unanswered(l.Question, fmt.Sprintf("has more to read than a check's %d MiB", maxBytes>>20))
	if !l.Brief && s.bytes.Load() > maxBytes {
		return tooMuch
	}
	content, err := s.read(ctx, l)
	switch {
	case errors.Is(err, oci.ErrNotFound):
		return admission.Reply{Question: l.Question, Presence: admission.Absent}
	case err != nil && ctx.Err() != nil:
		return s.late(l.Question)
	case err != nil:
		return unanswered(l.Question, oci.Excuse(err))
	case l.Brief:
		content.Data = nil
	case s.bytes.Add(int64(len(content.Data))) > maxBytes:
		return tooMuch
	}
	return admission.Reply{
		Question: l.Question, Presence: admission.Present,
		MediaType: content.MediaType, Digest: content.Digest, Data: content.Data,
	}
}

// read asks anew whatever a push or a delete can change.
func (s *Session) read(ctx context.Context, l lookUp) (oci.Content, error) {
	repository, err := s.repository(place{l.view, l.Repository})
	switch {
	case err != nil || ctx.Err() != nil:
		return oci.Content{}, cmp.Or(err, ctx.Err())
	case l.Part == admission.Referrers:
		return repository.ReadReferrers(ctx, l.Name)
	case l.Part == admission.Blobs:
		return s.byDigest(ctx, l, repository.ReadBlob)
	case l.IsByDigest() && !l.Brief:
		return s.byDigest(ctx, l, repository.ReadManifest)
	}
	content, err := repository.Glance(ctx, l.Name)
	if err != nil || l.Brief || content.Data != nil {
		return content, err
	}
	l.Name = content.Digest
	return s.byDigest(ctx, l, repository.ReadManifest)
}

// byDigest keeps content under its repository and view: to know a digest is no right to read it.
func (s *Session) byDigest(
	ctx context.Context, l lookUp, read func(context.Context, string) (oci.Content, error),
) (content oci.Content, err error) {
	if s.Kept == nil {
		return read(ctx, l.Name)
	}
	key := results.Key{}.With("registry", l.Repository, string(l.Part), l.Name, fmt.Sprint(l.anonymous))
	if kept, found := s.Kept.Get(key); found && json.Unmarshal(kept, &content) == nil {
		return content, nil
	}
	if content, err = read(ctx, l.Name); err != nil {
		return content, err
	}
	encoded, err := json.Marshal(content)
	if err == nil {
		s.Kept.Put(key, encoded)
	}
	return content, err
}
