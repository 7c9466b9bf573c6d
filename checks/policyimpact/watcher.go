package policyimpact

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/predict"
)

// look is one look at whether policies have moved on. The zero value looks at all of them.
type look struct {
	// Repo and Ref were pushed to.
	Repo github.Repo `json:"repo"`
	Ref  string      `json:"ref,omitempty"`
	// After is how long after the push this look is.
	After time.Duration `json:"after,omitempty"`
}

var lookJob = queue.Kind[look]{
	Name:    "policy-watch",
	Key:     func(l look) string { return "policy-watch/" + l.Repo.Key() },
	Timeout: 10 * time.Minute,
}

// Watcher has open pull requests checked again when the policies that judged them change.
type Watcher struct {
	Broker *broker.Broker
	Checks *runner.Runner
	Store  *store.Store
	Queue  *queue.Queue
}

// Start registers the watcher's job, and the sweep that makes up for a push that was never heard of.
func (w Watcher) Start(sweepInterval time.Duration) {
	lookJob.Handle(w.Queue, func(ctx context.Context, job queue.Job[look]) error { return retry(w.look(ctx, job.Args)) })
	if sweepInterval > 0 {
		lookJob.Every(w.Queue, sweepInterval, look{})
	}
}

// OnPush hears a push event. The later looks are for checks that had already read the old policies.
func (w Watcher) OnPush(ctx context.Context, tx *store.Tx, event github.Event) error {
	if !w.Broker.MayHold(event.Repo(), event.Ref) {
		return nil
	}
	for _, delay := range []time.Duration{0, 3 * time.Second, 15 * time.Second, time.Minute} {
		later := look{Repo: event.Repo(), Ref: event.Ref, After: delay}
		if err := lookJob.InsertAfter(ctx, w.Queue, tx, later, delay); err != nil {
			return err
		}
	}
	return nil
}

// reliance is the results of open pull requests that rest on one cluster's policies.
type reliance struct {
	location broker.Location
	uses     []runner.PolicyUse
}

func (w Watcher) look(ctx context.Context, at look) error {
	uses, err := w.Checks.PoliciesInUse(ctx)
	if err != nil {
		return err
	}
	byCluster := map[string]*reliance{}
	for _, use := range uses {
		location, err := w.Broker.Locate(use.Repo, use.Cluster)
		if err != nil || location.NoPolicies || use.Check != predict.Name || !at.covers(location, use) {
			continue
		}
		key := location.Repo.Key() + " " + location.Name
		if byCluster[key] == nil {
			byCluster[key] = &reliance{location: location}
		}
		byCluster[key].uses = append(byCluster[key].uses, use)
	}
	var failures []error
	for _, reliance := range byCluster {
		failures = append(failures, w.refresh(ctx, reliance))
	}
	return errors.Join(failures...)
}

// covers gives a result that names no commit one more try for each push, and none for a sweep,
// which could not tell that it had been tried.
func (l look) covers(location broker.Location, use runner.PolicyUse) bool {
	if l.Ref == "" {
		return use.Commit != ""
	}
	return location.Repo.Key() == l.Repo.Key() && location.Follows(l.Ref) && (use.Commit != "" || l.After == 0)
}

func (w Watcher) refresh(ctx context.Context, r *reliance) error {
	var commits []string
	for _, use := range r.uses {
		if use.Commit != "" && !slices.Contains(commits, use.Commit) {
			commits = append(commits, use.Commit)
		}
	}
	current, outdated, err := w.Broker.Outdated(ctx, r.location, commits)
	if github.IsNotFound(err) || errors.Is(err, github.ErrNotInstalled) {
		// The policies are out of reach, and what they passed must now say so.
		outdated = commits
	} else if err != nil {
		return err
	}
	for _, use := range r.uses {
		if use.Commit != "" && !slices.Contains(outdated, use.Commit) {
			continue
		}
		selection := runner.Selection{Repo: use.Repo, Check: use.Check, Cluster: use.Cluster, UnlessPolicyCommit: current}
		if err := w.Store.Write(ctx, func(tx *store.Tx) error { return w.Checks.Recheck(ctx, tx, selection) }); err != nil {
			return err
		}
	}
	return nil
}

// retry waits out a rate limit at no cost in attempts.
func retry(err error) error {
	if wait, limited := github.RetryAfter(err); limited {
		return queue.Snooze(wait)
	}
	return err
}
