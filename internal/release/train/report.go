package train

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// reportPatience is how long a run that has ended keeps trying to say so.
const reportPatience = 6 * time.Hour

// report tells an ended run's pull requests how it went, and removes its branches.
func (s *submitter) report(ctx context.Context) (time.Duration, error) {
	if search := s.run.Status.Search; search.Active() {
		if search.Commit == "" {
			// The news need not wait for the search. What fails now is tried again after it.
			_ = s.comment(ctx)
		}
		if again, err := s.searchCulprit(ctx); again > 0 || err != nil {
			return again, err
		}
	}
	if s.run.Status.Condition(resource.Reported).Status == resource.Unknown {
		since := s.run.Status.CompletionTime
		if search := s.run.Status.Search; search != nil {
			since = search.Since
		}
		trouble := errors.Join(s.comment(ctx), s.removeBranches(ctx))
		if again := github.RetryIn(trouble); again > 0 && s.Apply.Now().Sub(since) < reportPatience {
			return again, nil
		}
		err := s.save(ctx, func(tx *apply.Tx, run *resource.ReleaseRun) error {
			if trouble != nil {
				setCondition(run, resource.Reported, resource.False, GitHubRefused, trouble.Error(), tx.Now)
			} else {
				setCondition(run, resource.Reported, resource.True, resource.Reported, "", tx.Now)
			}
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	if !s.run.Terminating() {
		return 0, nil
	}
	return 0, apply.Finalize(ctx, s.Apply, resource.RefOf(s.run), finalizer)
}

func (s *submitter) comment(ctx context.Context) (refusal error) {
	session, err := s.session(ctx, github.Permissions{"pull_requests": github.Write})
	if err != nil {
		return err
	}
	sticky := github.Sticky{Marker: "<!-- signalbox:train:" + s.run.Metadata.UID + " -->", Body: commentOn(s.run)}
	for _, change := range s.run.Status.Changes {
		err := session.KeepComment(ctx, change.Number, sticky)
		search := s.run.Status.Search
		if err == nil && search != nil && search.Commit != "" && search.Culprit == change.Number {
			// An edit would notify nobody.
			marker := "<!-- signalbox:culprit:" + s.run.Metadata.UID + " -->"
			err = session.KeepComment(ctx, change.Number, github.Sticky{Marker: marker, Body: commentToCulprit(s.run)})
		}
		if err != nil && !github.Refused(err) {
			return err
		}
		// One locked conversation must not keep the news from the others.
		refusal = cmp.Or(refusal, err)
	}
	return refusal
}

func (s *submitter) removeBranches(ctx context.Context) error {
	if s.run.Status.Base == "" {
		return nil
	}
	session, err := s.writer(ctx)
	if err != nil {
		return err
	}
	return errors.Join(session.DeleteBranch(ctx, workBranch(s.run)), session.DeleteBranch(ctx, s.run.ScratchBranch()))
}
