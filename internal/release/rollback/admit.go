package rollback

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// admit is the apply path's check of a new rollback. It fixes both releases, so that whoever approves
// the rollback sees which, and a late approval cannot take back a release that has come since.
func (s *Service) admit(ctx context.Context, tx *apply.Tx, change apply.Change[resource.Rollback]) error {
	if change.Previous != nil {
		return nil
	}
	rollback := change.Object
	from, to, err := choose(ctx, tx, rollback)
	if err != nil {
		return err
	}
	rollback.Spec.From, rollback.Spec.ToReleaseRef.Name = from.Metadata.Name, to.Metadata.Name
	status := &rollback.Status
	status.FromReleaseRef = resource.ReleaseRef{Target: from.Config.TargetName, Name: from.Metadata.Name}
	status.Actor, status.StartTime = change.Subject, tx.Now
	status.Automatic = rollback.Spec.InitiatedBy != nil && *rollback.Spec.InitiatedBy == policyInitiator()
	if status.Repository, err = repositoryOf(rollback.Spec.RollbackMethod, to); err != nil {
		return err
	}
	method, why := rollback.Spec.Method, s.whyByHand(rollback)
	if method != "" && method != resource.MethodManual && why != "" {
		return resource.Invalidf("spec.method: %s cannot be restored by a %s, as %s", to.Metadata.Name, method, why)
	}
	return recordState(ctx, tx, rollback, underWay(Starting, "going back to %s", to.Metadata.Name))
}

// choose finds both ends of a rollback, or refuses it.
func choose(
	ctx context.Context, reader resource.Reader, rollback *resource.Rollback,
) (from, to *resource.Release, err error) {
	namespace, wanted := rollback.Metadata.Namespace, rollback.Spec.ToReleaseRef
	others, err := ledger.OfTarget[resource.Rollback](ctx, reader, namespace, wanted.Target, resource.Unfinished)
	if err != nil {
		return nil, nil, err
	}
	if len(others) > 0 {
		const advice = "wait for it, or cancel it"
		other := others[0].Metadata.Name
		return nil, nil, resource.Conflictf("rollback %s of %s is still in progress; %s", other, wanted.Target, advice)
	}
	releases, err := ledger.OfTarget[resource.Release](ctx, reader, namespace, wanted.Target)
	if err != nil {
		return nil, nil, err
	}
	from, to, err = fromAndTo(releases, wanted)
	if seen := rollback.Spec.From; err == nil && seen != "" && seen != from.Metadata.Name {
		err = resource.Conflictf("a rollback would now leave %s, not %s; look again", from.Metadata.Name, seen)
	}
	return from, to, err
}

func fromAndTo(releases []*resource.Release, wanted resource.ReleaseRef) (from, to *resource.Release, err error) {
	from = ledger.Leaving(releases)
	for _, release := range releases {
		if release.Metadata.Name == wanted.Name {
			to = release
		}
	}
	if wanted.Name == "" {
		to = ledger.Destination(releases)
	}
	switch {
	case len(releases) == 0:
		err = resource.Invalidf("target %s has no releases; correct its name", wanted.Target)
	case from == nil:
		const advice = "activate the one that is running"
		err = resource.Conflictf("target %s has no active release to go back from; %s", wanted.Target, advice)
	case to == nil && wanted.Name != "":
		advice := "see `signalbox release history " + wanted.Target + "`"
		err = resource.Invalidf("%s is not a release of %s; %s", wanted.Name, wanted.Target, advice)
	case to == nil:
		err = resource.Conflictf("target %s has no earlier healthy release; name one to go back to", wanted.Target)
	case to == from && from.Status.IsTrue(resource.Active):
		const advice = "if a newer one is half rolled out, first report that one unhealthy"
		err = resource.Conflictf("%s is the active release already; %s", wanted.Name, advice)
	case to == from:
		err = resource.Conflictf("%s is the release whose rollout failed; name an earlier one", wanted.Name)
	case to.Status.IsTrue(resource.ReleaseRejected):
		rejected := to.Status.Condition(resource.ReleaseRejected).Message
		const advice = "name another, or take that back with `signalbox release reject --undo`"
		err = resource.Conflictf("%s was %s; %s", wanted.Name, rejected, advice)
	}
	return from, to, err
}

// repositoryOf says where a rollback acts. It is empty if only the release's own pipeline can deploy it.
func repositoryOf(method resource.RollbackMethod, to *resource.Release) (string, error) {
	if method.Method == resource.MethodManual {
		return "", nil
	}
	if method.PullRequest != nil && method.PullRequest.Repository != "" {
		return method.PullRequest.Repository, nil
	}
	revision, err := gitRevision(method, to)
	if method.PullRequest != nil && revision.Repository() == "" {
		cause := to.Metadata.Name + " has no single git revision to take it from"
		return "", resource.Invalidf("spec.pullRequest.repository: is required, as %s", cause)
	}
	return revision.Repository(), err
}

// gitRevision is the commit to deploy, or zero if the release has none.
func gitRevision(method resource.RollbackMethod, release *resource.Release) (resource.Revision, error) {
	name := method.Option(resource.OptionRevision)
	commits := slices.DeleteFunc(slices.Clone(release.Config.Revisions), func(revision resource.Revision) bool {
		return revision.Repository() == "" || name != "" && revision.Name != name
	})
	switch {
	case len(commits) == 1:
		return commits[0], nil
	case len(commits) == 0 && name == "":
		return resource.Revision{}, nil
	}
	const wanted = "has the type git and a GitHub repository as its source"
	return resource.Revision{}, resource.Invalidf("spec.deploymentOptions.%s: must name one revision of %s that %s",
		resource.OptionRevision, release.Metadata.Name, wanted)
}
