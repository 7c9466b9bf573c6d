package runner

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

// Retest is someone's request, in a comment, to run a pull request's checks again.
type Retest struct {
	Repo    github.Repo `json:"repo"`
	Pull    int         `json:"pull"`
	Comment int64       `json:"comment"`
	Login   string      `json:"login"`
	// Checks are names, of which an empty one means all.
	Checks []string `json:"checks"`
}

var retestJob = queue.Kind[Retest]{Name: "check.retest", Group: func(r Retest) string { return r.Repo.Key() }}

// Retest acts on the request if it comes from the author or from someone with write access.
func (r *Runner) Retest(ctx context.Context, tx *store.Tx, request Retest) error {
	return retestJob.Insert(ctx, r.queue, tx, request)
}

func (r *Runner) retest(ctx context.Context, job queue.Job[Retest]) error {
	request := job.Args
	session, err := r.app.Open(ctx, request.Repo, github.Permissions{"pull_requests": github.Write})
	if err != nil {
		return outcome(err, job.Since)
	}
	defer session.Close(ctx)
	pull, err := session.PullRequest(ctx, request.Pull)
	allowed := pull.Author.Is(request.Login)
	if err == nil && !allowed {
		allowed, err = session.CanWrite(ctx, request.Login)
	}
	if err != nil {
		return outcome(err, job.Since)
	}
	if !allowed {
		r.log.InfoContext(ctx, "ignored /retest from someone who is not the author and cannot write", "login", request.Login)
		return nil
	}
	pointless := func(name string) bool { return name != "" && !r.has(name) || !pull.Open() }
	known := slices.DeleteFunc(request.Checks, pointless)
	reaction := "+1"
	if len(known) == 0 {
		reaction = "confused"
	}
	// Reacting twice changes nothing, so it comes before what a retry would double.
	if err := session.React(ctx, request.Comment, reaction); err != nil {
		r.log.WarnContext(ctx, "/retest got no reaction", "error", err)
	}
	return r.store.Write(ctx, func(tx *store.Tx) error {
		for _, name := range known {
			if err := r.Recheck(ctx, tx, Selection{Repo: request.Repo, Pull: request.Pull, Check: name}); err != nil {
				return err
			}
		}
		return nil
	})
}
