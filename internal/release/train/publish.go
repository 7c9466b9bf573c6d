package train

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// resendAfter is how long a workflow has to show itself when it is not known whether GitHub took the event.
const resendAfter = 2 * time.Minute

// publish starts the project's workflow and waits for its commit status. Once the event may be
// out, only its answer, a cancel or the time-out ends the wait, so that the version's fate is known.
func (s *submitter) publish(ctx context.Context) error {
	how, status := s.project().Publish, &s.run.Status
	waiting := &wait{
		message: fmt.Sprintf("waiting for the status %s on %s", how.StatusContext, short(status.Commit)), again: pollInterval,
		advice: fmt.Sprintf("; a workflow on the default branch must answer the repository_dispatch %s", how.EventType),
	}
	if !status.DispatchTime.IsZero() {
		answer, err := s.publishAnswer(ctx)
		untilResend := status.DispatchTime.Add(resendAfter).Sub(s.Apply.Now())
		switch {
		case err != nil:
			return err
		case answer != nil && answer.State == github.CheckPassed:
			return s.done(ctx, resource.Published, answer.URL, nil)
		case answer != nil && answer.State == github.CheckFailed:
			failure := fmt.Sprintf("%s failed %s %s", how.StatusContext, answer.Description, answer.URL)
			return endf(PublishFailed, "%s", strings.TrimSpace(failure))
		case answer != nil || status.Dispatched:
			return waiting
		case untilResend > 0:
			waiting.again = min(waiting.again, untilResend)
			return waiting
		}
	}
	if err := s.dispatch(ctx); err != nil {
		return err
	}
	return waiting
}

// publishAnswer is nil until the workflow has set its status. If that is pinned to an App, no other counts.
func (s *submitter) publishAnswer(ctx context.Context) (*github.CheckResult, error) {
	session, err := s.reader(ctx)
	if err != nil {
		return nil, err
	}
	statuses, err := session.Statuses(ctx, s.run.Status.Commit)
	wanted := s.project().Publish.StatusContext
	i := slices.IndexFunc(statuses, func(r github.CheckResult) bool { return strings.EqualFold(r.Name, wanted) })
	if i < 0 {
		return nil, err
	}
	_, needs, err := s.readBranch(ctx, session, s.project())
	if err != nil {
		return nil, err
	}
	answer := statuses[i]
	answer.Name = wanted
	for _, project := range needs.projects {
		if !needs.trusts(project, answer) {
			return nil, nil
		}
	}
	return &answer, nil
}

func (s *submitter) dispatch(ctx context.Context) error {
	session, err := s.writer(ctx)
	if err != nil {
		return err
	}
	err = s.save(ctx, func(tx *apply.Tx, run *resource.ReleaseRun) error {
		run.Status.DispatchTime = tx.Now
		setCondition(run, resource.Published, resource.Unknown, Publishing, "", tx.Now)
		return mayGoOn(ctx, tx, run, tx.Now)
	})
	if err != nil {
		return err
	}
	run, how := s.run, s.project().Publish
	err = session.Dispatch(ctx, how.EventType, map[string]string{
		"id": run.Metadata.UID, "run": run.Metadata.Name, "namespace": run.Metadata.Namespace,
		"project": run.Spec.ProjectRef.Name,
		"version": run.Status.Version, "tag": run.Tag(), "commit": run.Status.Commit, "context": how.StatusContext,
	})
	if err != nil {
		return err
	}
	return s.save(ctx, func(_ *apply.Tx, run *resource.ReleaseRun) error {
		run.Status.Dispatched = true
		return nil
	})
}
