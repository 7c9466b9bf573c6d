package policyimpact

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// AuditName is the name of the check run that an audit leaves on the commit of the policies.
const AuditName = "cluster-audit"

// errUnposted marks trouble that came after the audit was stored, and takes nothing from it.
var errUnposted = errors.New("the audit got no check run")

var auditJob = queue.Kind[bundle.Request]{
	Name:        "cluster-audit",
	Key:         func(r bundle.Request) string { return "cluster-audit/" + strings.ToLower(r.Owner) + "/" + r.Cluster },
	Timeout:     2 * time.Hour,
	Concurrency: 1,
}

// Auditor judges every environment on a cluster by the policies that the cluster has now.
type Auditor struct {
	Fleet
	Store *store.Store
	Queue *queue.Queue
}

// Start registers the auditor's job.
func (a Auditor) Start() {
	auditJob.HandleOrGiveUp(a.Queue,
		func(ctx context.Context, job queue.Job[bundle.Request]) error { return retry(a.audit(ctx, job.Args)) },
		func(ctx context.Context, target bundle.Request, cause error) error {
			if errors.Is(cause, errUnposted) {
				return nil
			}
			return a.save(ctx, failedAudit(target, cause))
		})
}

// Enqueue asks for an audit of an owner's cluster.
func (a Auditor) Enqueue(ctx context.Context, owner, cluster string) error {
	target := bundle.Request{Owner: owner, Cluster: cluster}
	if err := target.Validate(); err != nil {
		return err
	}
	return auditJob.Enqueue(ctx, a.Queue, target)
}

func (a Auditor) audit(ctx context.Context, target bundle.Request) error {
	owner, begun := github.Repo{Owner: target.Owner}, time.Now()
	// One commit judges the whole cluster, unless each repository has policies of its own.
	location, err := a.Broker.Locate(github.Repo{Owner: target.Owner, Name: "any"}, target.Cluster)
	var shared bundle.Bundle
	if err == nil && !location.Private {
		shared, err = a.Broker.Load(ctx, owner, target.Cluster)
	}
	if github.Temporary(err) {
		return err
	}
	var audit Audit
	if err != nil {
		audit = failedAudit(target, err)
	} else {
		reports, err := a.survey(ctx, owner, a.judgeOn(target.Cluster, location.Private, shared))
		if err == nil {
			err = a.noteBranches(ctx, target.Cluster, begun, reports)
		}
		if err != nil {
			return err
		}
		audit = newAudit(target, reports)
	}
	audit.Policies = report.PolicySource(shared.Source)
	if err := a.save(ctx, audit); err != nil || audit.Policies.Commit == "" {
		return err
	}
	if err = a.post(ctx, location, audit); err == nil {
		return nil
	}
	if err = fmt.Errorf("%w: %w", errUnposted, err); github.Refused(err) {
		return queue.Permanent(err)
	}
	return err
}

func (a Auditor) judgeOn(cluster string, private bool, shared bundle.Bundle) judge {
	return func(ctx context.Context, repo github.Repo, request predict.Request) predict.Result {
		onCluster := func(name string) bool {
			location, err := a.Broker.Locate(repo, name)
			return err == nil && location.Name == cluster
		}
		current := request.Clusters.Policies
		load := func(ctx context.Context, name string) (bundle.Bundle, error) {
			if !private && onCluster(name) {
				return shared, nil
			}
			return current(ctx, name)
		}
		request.Clusters = predict.Only(predict.WithPolicies(request.Clusters, load), onCluster)
		return a.Checkers(repo).Check(ctx, request)
	}
}

// post gives the counts to the cluster's repository, whose readers may not be those of the others.
func (a Auditor) post(ctx context.Context, location broker.Location, audit Audit) error {
	session, err := a.GitHub.Open(ctx, location.Repo, github.Permissions{"checks": github.Write})
	if err != nil {
		return err
	}
	defer session.Close(ctx)
	id, err := unfinishedAudit(ctx, session, audit)
	if id == 0 && err == nil {
		run := github.NewCheckRun{Name: AuditName, HeadSHA: audit.Policies.Commit, ExternalID: audit.Cluster}
		id, err = session.StartCheckRun(ctx, run)
	}
	if err != nil {
		return err
	}
	overall := report.NewReport([]report.Environment{{Verdict: audit.Verdict, Advisory: location.Advisory}})
	const summary = "%s.\n\nThe findings are at `GET /v0/audits/%s/%s`, for those who may read each repository."
	return session.ConcludeCheckRun(ctx, id, string(overall.Conclusion()), github.CheckOutput{
		Title: audit.Summary(), Summary: fmt.Sprintf(summary, audit.Summary(), audit.Owner, audit.Cluster),
	})
}

// unfinishedAudit returns the check run that an earlier try left open, or 0.
func unfinishedAudit(ctx context.Context, session *github.Session, audit Audit) (int64, error) {
	runs, err := session.CheckRuns(ctx, audit.Policies.Commit, AuditName)
	for _, run := range runs {
		if run.ExternalID == audit.Cluster && run.Conclusion == "" {
			return run.ID, nil
		}
	}
	if github.Refused(err) {
		return 0, nil
	}
	return 0, err
}
