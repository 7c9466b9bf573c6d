// Package apply is the one path by which resources are written: authorization, validation,
// references, registries, prepare, and then a final step, which owns the write.
package apply

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Where a write came from. It goes to the audit log and to hooks, and never changes what is allowed.
const (
	SourceAPI      = "api"
	SourceWeb      = "web"
	SourceTrain    = "train"
	SourceReplay   = "replay"
	SourceGitHub   = "github"
	SourceSchedule = "schedule"
	// SourceServer is a controller that keeps a resource up to date.
	SourceServer = "server"
)

// ImageFinder says whether a registry has an image.
type ImageFinder interface {
	Exists(ctx context.Context, image string) (bool, error)
}

// Options may all be left out.
type Options struct {
	// Images switches registry validation on.
	Images ImageFinder
	Now    func() time.Time
	Logger *slog.Logger
}

// Writer is the Service, or one of its transactions. Its reads review no access; see Service.As.
type Writer interface {
	authz.Reader
	Apply(ctx context.Context, input Input) (resource.Result, error)
	Delete(ctx context.Context, deletion Deletion) (resource.Result, error)
	// Transact keeps all that work writes, or none of it. work may run again, must write through
	// tx alone and must make no network call.
	Transact(ctx context.Context, work func(tx *Tx) error) error
	// Refuse puts a refusal in the audit log, where it stays even if the transaction is undone,
	// and returns cause.
	Refuse(ctx context.Context, subject resource.Subject, source string, asked resource.Permission, cause error) error

	checkVersion(ctx context.Context, ref resource.Ref, wanted string, stored resource.Object) error
}

// tables are the reads that a Service and a Tx share.
type tables struct{ stored store.Resources }

// Get reads a resource, whoever asks.
func (t tables) Get(ctx context.Context, ref resource.Ref) (resource.Object, error) {
	return t.stored.Get(ctx, ref)
}

// List reads a page of resources, whoever asks.
func (t tables) List(ctx context.Context, query resource.Query) (resource.Page, error) {
	return t.stored.List(ctx, query)
}

// TeamsOf returns a GitHub user's teams.
func (t tables) TeamsOf(ctx context.Context, user resource.Subject) ([]string, error) {
	return t.stored.TeamsOf(ctx, user)
}

// Service is the apply path. Register hooks and wrap steps before its first write.
type Service struct {
	tables
	store      *store.Store
	options    Options
	hooks      map[string]*kindHooks
	finalStep  FinalStep
	resolve    Resolver
	allowances *allowances
}

// New returns a path whose final step is WriteNow.
func New(s *store.Store, options Options) *Service {
	if options.Now == nil {
		options.Now = time.Now
	}
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	service := &Service{
		tables: tables{store.ResourcesIn(s)}, store: s, options: options, hooks: map[string]*kindHooks{},
		finalStep: WriteNow, resolve: resolveStored, allowances: newAllowances(),
	}
	for _, kind := range resource.Kinds() {
		service.hooks[kind.Name] = &kindHooks{}
	}
	return service
}

// Now is the service's clock, in UTC and as exact as the store.
func (s *Service) Now() time.Time { return s.options.Now().UTC().Truncate(time.Microsecond) }

// WrapFinalStep puts a step in front of the one that writes.
func (s *Service) WrapFinalStep(wrap func(next FinalStep) FinalStep) { s.finalStep = wrap(s.finalStep) }

// WrapResolver puts a resolver in front of the one that accepts references.
func (s *Service) WrapResolver(wrap func(next Resolver) Resolver) { s.resolve = wrap(s.resolve) }
