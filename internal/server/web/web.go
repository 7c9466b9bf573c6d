// Package web serves the pages. They are rendered on the server, and work without their one script. What a
// visitor sees is decided by the access review, and what they change goes through apply.
package web

import (
	"cmp"
	"context"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/approval"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/release/rollback"
	"github.com/signalbox-dev/signalbox/internal/release/train"
	"github.com/signalbox-dev/signalbox/internal/server/api"
	"github.com/signalbox-dev/signalbox/internal/tracks/promotion"
)

// CallbackPath is where GitHub sends a person back to after they have signed in.
const CallbackPath = "/login/github/callback"

// GitHubSignIn is GitHub's web flow.
type GitHubSignIn interface {
	URL(state, verifier string) string
	Finish(ctx context.Context, code, verifier string) (github.Person, error)
}

// Options are what the pages show and act through.
type Options struct {
	Store         *store.Store
	Apply         *apply.Service
	Authenticator api.Authenticator
	Approvals     *approval.Service
	Train         *train.Train
	Ledger        *ledger.Ledger
	Rollbacks     *rollback.Service
	Promotions    *promotion.Service
	// SignIn is nil where people sign in with tokens alone.
	SignIn GitHubSignIn
	// The rest may be left out. GitHubURL is where links to repositories lead.
	PublicURL, GitHubURL string
	// Banner heads every page.
	Banner string
	Logger *slog.Logger
}

// site is the pages of one server.
type site struct {
	Options
	reports   runner.Reports
	sessions  sessions
	changes   *train.Lookout
	origins   *http.CrossOriginProtection
	templates func() map[string]*template.Template
}

// Mount puts the pages on a mux.
func Mount(mux *http.ServeMux, options Options) error {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	options.GitHubURL = cmp.Or(options.GitHubURL, "https://github.com")
	s := &site{
		Options: options, reports: runner.Reports{Store: options.Store}, changes: train.NewLookout(options.Train),
		sessions: sessions{options.Store, options.Apply.Now}, origins: http.NewCrossOriginProtection(),
	}
	s.templates = sync.OnceValue(s.parseTemplates)
	// A proxy may replace the Host header, by which an older browser's Origin is judged.
	if public, err := url.Parse(options.PublicURL); err == nil && public.Host != "" {
		if err := s.origins.AddTrustedOrigin(public.Scheme + "://" + public.Host); err != nil {
			return err
		}
	}
	mux.HandleFunc("GET /static/{file}", serveStatic)
	mux.Handle(anyPath, s.unrouted(mux))
	for pattern, handle := range map[string]handler{
		"GET /login":          showSignIn,
		"POST /login":         signInWithToken,
		"GET /login/github":   leaveForGitHub,
		"GET " + CallbackPath: returnFromGitHub,
		"POST /logout":        signOut,
	} {
		mux.Handle(pattern, s.serve(handle))
	}
	for pattern, handle := range privateRoutes() {
		mux.Handle(pattern, s.serve(signedIn(handle)))
	}
	return nil
}

func privateRoutes() map[string]handler {
	return map[string]handler{
		"GET /{$}":                        showApps,
		"GET /checks":                     showChecks,
		"GET /checks/{id}":                showCheck,
		"GET /clusters/{owner}/{cluster}": showCluster,

		"GET /trains":                            showTrains,
		"GET /trains/{namespace}/{name}":         showTrain,
		"POST /trains/{namespace}/{name}/start":  startRun,
		"POST /trains/{namespace}/{name}/cancel": cancelRun,
		"POST /trains/{namespace}/{name}/retry":  retryPolicy,
		"POST /trains/{namespace}/{name}/freeze": freezeProject,
		"POST /trains/{namespace}/{name}/resume": resumeProject,

		"GET /releases":                              showTargets,
		"GET /releases/{namespace}/{name}":           showTimeline,
		"POST /releases/{namespace}/{name}/preview":  previewRollback,
		"POST /releases/{namespace}/{name}/reject":   rejectRelease,
		"POST /releases/{namespace}/{name}/rollback": rollBack,
		"POST /releases/{namespace}/{name}/cancel":   cancelRollback,

		"GET /tracks":                             showTrackSets,
		"GET /tracks/{namespace}/{name}":          showTrackSet,
		"GET /tracks/{namespace}/{name}/plan":     showPlan,
		"POST /tracks/{namespace}/{name}/promote": promote,
		"GET /promotions/{namespace}/{name}":      showPromotion,

		"GET /approvals":                            showApprovals,
		"GET /approvals/{namespace}/{name}":         showApproval,
		"POST /approvals/{namespace}/{name}/decide": decide,

		"GET /audit": showAudit,
	}
}

func (s *site) isHTTPS() bool { return strings.HasPrefix(s.PublicURL, "https:") }

// pathTo joins names into a path of this site, each as one segment.
func pathTo(segments ...string) string {
	var path strings.Builder
	for _, segment := range segments {
		path.WriteString("/" + url.PathEscape(segment))
	}
	return path.String()
}
