package train

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// tagPatience is how long a run that has landed keeps its branch while the tag or the release fails.
const tagPatience = 6 * time.Hour

// land moves the branch to the combined commit, by one fast-forward, and records the release.
func (s *submitter) land(ctx context.Context) error {
	session, err := s.writer(ctx)
	if err != nil {
		return err
	}
	landed := false
	if s.run.MayHaveLanded() {
		if landed, err = s.afterAttempt(ctx, session); err != nil {
			return err
		}
	}
	if !landed {
		if err := s.fastForward(ctx, session); err != nil {
			return err
		}
	}
	message := fmt.Sprintf("%s is at %s", s.project().Branch, s.run.Status.Commit)
	return s.done(ctx, resource.Landed, message, func(tx *apply.Tx, run *resource.ReleaseRun) error {
		return record(ctx, tx, run)
	})
}

// afterAttempt finds out whether an attempt whose reply never came moved the branch. If it did
// not, the run is again one that can be cancelled and can time out.
func (s *submitter) afterAttempt(ctx context.Context, session *github.Session) (landed bool, err error) {
	if _, landed, err = s.whereIsBranch(ctx, session); landed || err != nil {
		return landed, err
	}
	err = s.save(ctx, func(tx *apply.Tx, run *resource.ReleaseRun) error {
		setCondition(run, resource.Landed, resource.Unknown, "NotYet", "", tx.Now)
		return nil
	})
	// This is the only moment to give up on a fast-forward that fails each time: after the next try
	// nothing is known again.
	last := s.run.Status.Condition(resource.Succeeded)
	if _, left := s.timeLimit(); err == nil && left <= 0 && last.Reason == GitHubUnavailable {
		return false, &wait{message: last.Message}
	}
	return false, err
}

func (s *submitter) whereIsBranch(ctx context.Context, session *github.Session) (tip string, landed bool, err error) {
	if tip, err = session.Ref(ctx, "heads/"+s.project().Branch); tip == "" || tip == s.run.Status.Base {
		return tip, false, err
	}
	landed, err = session.Contains(ctx, tip, s.run.Status.Commit)
	return tip, landed, err
}

func (s *submitter) fastForward(ctx context.Context, session *github.Session) error {
	if tagged, err := session.Ref(ctx, "tags/"+s.run.Tag()); tagged != "" && tagged != s.run.Status.Commit {
		return tagTaken(s.run)
	} else if err != nil {
		return err
	}
	if err := s.verify(ctx, resource.Landed); err != nil {
		return err
	}
	// From this write on a cancel is refused, and a freeze comes too late.
	err := s.save(ctx, func(tx *apply.Tx, run *resource.ReleaseRun) error {
		setCondition(run, resource.Landed, resource.Unknown, Landing, "", tx.Now)
		return mayGoOn(ctx, tx, run, tx.Now)
	})
	if err != nil {
		return err
	}
	refusal := session.FastForward(ctx, s.project().Branch, s.run.Status.Commit)
	if !github.Refused(refusal) {
		return refusal
	}
	switch tip, landed, err := s.whereIsBranch(ctx, session); {
	case landed || err != nil:
		return err
	case tip != s.run.Status.Base:
		return branchMoved(s.run, tip)
	}
	const advice = "let the App bypass the rules of %s, which must allow merge commits"
	return endf(BranchProtected, "%v; "+advice, refusal, s.project().Branch)
}

func tagTaken(run *resource.ReleaseRun) error {
	return endf(TagTaken, "someone else has made the tag %s", run.Tag())
}

// record puts a landed run in the ledger and on its project.
func record(ctx context.Context, tx *apply.Tx, run *resource.ReleaseRun) error {
	entry := apply.Input{Subject: resource.System(component), Source: apply.SourceTrain, Object: releaseOf(run)}
	result, err := tx.Apply(ctx, entry)
	if err != nil {
		return err
	}
	run.Status.ReleaseRef = result.Name
	noteLastRun := func(_ *apply.Tx, project *resource.Project) error {
		project.Status.LastRun, project.Status.LastVersion = run.Metadata.Name, run.Status.Version
		return nil
	}
	_, err = apply.SetStatus(ctx, tx, component, run.Metadata.Namespace, run.Spec.ProjectRef.Name, noteLastRun)
	return resource.UnlessGone(err)
}

func releaseOf(run *resource.ReleaseRun) *resource.Release {
	status := &run.Status
	release := &resource.Release{Header: resource.Named(run.Metadata.Namespace, ""), Config: resource.ReleaseConfig{
		TargetName: status.Project.TargetName,
		Revisions: resource.Revisions{{
			Name: "source", ID: status.Commit, Source: status.Project.Repository, Type: resource.RevisionGit,
			Metadata: map[string]any{
				"author": status.Actor, "branch": status.Project.Branch, "message": "Release " + numbersOf(status.Changes),
				"tags": slices.Compact([]string{run.Tag(), status.Version}),
			},
		}},
	}}
	release.Metadata.Annotations = map[string]string{"signalbox.dev/run": run.Metadata.Name}
	if status.PolicyAuthor != "" {
		release.Metadata.Annotations["signalbox.dev/policy-author"] = status.PolicyAuthor
	}
	return release
}

// tag comes last, since a tag tells the world that a version is on the branch.
func (s *submitter) tag(ctx context.Context) error {
	session, err := s.writer(ctx)
	if err != nil {
		return err
	}
	tagged, err := session.CreateRef(ctx, "tags/"+s.run.Tag(), s.run.Status.Commit)
	if err != nil {
		return err
	}
	if tagged != s.run.Status.Commit {
		return tagTaken(s.run)
	}
	address, err := session.EnsureRelease(ctx, s.run.Tag(), releaseNotes(s.run))
	if err != nil {
		return err
	}
	return s.done(ctx, resource.Tagged, s.run.Tag(), func(_ *apply.Tx, run *resource.ReleaseRun) error {
		run.Status.ReleaseURL = address
		return nil
	})
}
