package rollback

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/release/rollback/pins"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

// propose rolls back through a pull request, which is checked and merged like any other.
func (s *Service) propose(
	ctx context.Context, session *github.Session, rollback *resource.Rollback, to *resource.Release,
) (state, error) {
	if number := rollback.Status.PullRequest; number != 0 {
		pull, err := session.PullRequest(ctx, number)
		return stateOfPull(pull), err
	}
	// The id keeps a rollback from taking an earlier namesake's pull request for its own.
	branch := "signalbox/rollback/" + resource.NamePrefix(rollback.Metadata.Name) + rollback.Metadata.UID[:8]
	opened, err := session.PullRequestsFrom(ctx, branch)
	if err != nil {
		return state{}, err
	}
	if len(opened) > 0 {
		pull, err := session.PullRequest(ctx, opened[0].Number)
		return stateOfPull(pull), err
	}
	title := "Roll " + to.Config.TargetName + " back to " + to.Metadata.Name
	wanted := github.NewPullRequest{Head: branch, Title: title, Body: describe(rollback)}
	if wanted.Base, err = s.baseBranch(ctx, session, rollback, to); err != nil {
		return state{}, err
	}
	commit, err := s.commitPins(ctx, session, rollback, to, wanted)
	if errors.Is(err, errCannotRestore) {
		return failed(CannotRestore, "%v", err), nil
	}
	if err == nil {
		err = session.ResetBranch(ctx, branch, commit)
	}
	if err != nil {
		return state{}, err
	}
	pull, err := session.OpenPullRequest(ctx, wanted)
	return stateOfPull(pull), err
}

func stateOfPull(pull github.PullRequest) (now state) {
	switch {
	case pull.Merged:
		now = succeeded(PullRequestMerged, "#%d was merged", pull.Number)
	case !pull.Open():
		now = failed(PullRequestClosed, "#%d was closed without being merged", pull.Number)
	default:
		now = underWay(PullRequestOpened, "waiting for #%d to be merged: %s", pull.Number, pull.URL)
	}
	now.note = func(status *resource.RollbackStatus) {
		status.PullRequest, status.PullRequestURL = pull.Number, pull.URL
	}
	return now
}

func (s *Service) baseBranch(
	ctx context.Context, session *github.Session, rollback *resource.Rollback, to *resource.Release,
) (string, error) {
	if branch := rollback.Spec.PullRequest.Branch; branch != "" {
		return branch, nil
	}
	project, err := ledger.ProjectIn(ctx, s.options.Apply, to, rollback.Status.Repository)
	switch {
	case err != nil:
		return "", err
	case project != nil:
		return project.Spec.Branch, nil
	}
	repository, err := session.Repository(ctx)
	return repository.DefaultBranch, err
}

func (s *Service) commitPins(
	ctx context.Context, session *github.Session, rollback *resource.Rollback, to *resource.Release,
	pull github.NewPullRequest,
) (string, error) {
	namespace := rollback.Metadata.Namespace
	from, err := resource.Find[resource.Release](ctx, s.options.Apply, namespace, rollback.Status.FromReleaseRef.Name)
	if err != nil {
		return "", err
	}
	if from == nil {
		return "", fmt.Errorf("%w: release %s was deleted", errCannotRestore, rollback.Status.FromReleaseRef.Name)
	}
	base, err := session.Resolve(ctx, "heads/"+pull.Base)
	if err != nil {
		return "", err
	}
	paths := rollback.Spec.PullRequest.Paths
	present, err := readFiles(ctx, session, base, paths)
	if err != nil {
		return "", err
	}
	var changed files
	own := slices.IndexFunc(to.Config.Revisions, func(revision resource.Revision) bool {
		return strings.EqualFold(revision.Repository(), rollback.Status.Repository)
	})
	if own < 0 || len(to.Config.Revisions) > 1 {
		changed, err = pins.Restore(present, from, to, rollback.Spec.PullRequest.Fields)
		if errors.Is(err, pins.ErrAbsent) {
			err = nil
		} else if err != nil {
			return "", fmt.Errorf("%w: %w", errCannotRestore, err)
		}
	}
	if len(changed) == 0 && own >= 0 {
		// The release is a commit of this very repository, so its pins are the files as they were then.
		changed, err = filesSince(ctx, session, to.Config.Revisions[own].ID, paths, present)
	}
	if err != nil {
		return "", err
	}
	if len(changed) == 0 {
		return "", fmt.Errorf("%w: none of the %d files that match %s on %s pins %s; correct spec.pullRequest.paths",
			errCannotRestore, len(present), strings.Join(paths, ", "), pull.Base, from.Metadata.Name)
	}
	return session.CommitFiles(ctx, base, pull.Title, changed)
}

func filesSince(
	ctx context.Context, session *github.Session, revision string, paths []string, present files,
) (files, error) {
	commit, err := session.Resolve(ctx, revision)
	if err != nil {
		return nil, err
	}
	earlier, err := readFiles(ctx, session, commit, paths)
	return restoreFiles(present, earlier), err
}

func readFiles(ctx context.Context, session *github.Session, commit string, patterns []string) (files, error) {
	tree, err := session.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	found, err := matching(tree, patterns)
	if err != nil && github.RetryIn(err) == 0 {
		err = fmt.Errorf("%w: %w", errCannotRestore, err)
	}
	return found, err
}

func describe(rollback *resource.Rollback) string {
	const body = "This restores the pins of `%s`, in place of those of `%s`.\n\n**Reason:** %s\n\n" +
		"Rollback `%s`, by %s. Releases that lack this pull request stay paused until it is merged, " +
		"and automatic ones until `signalbox release resume`.\n"
	return fmt.Sprintf(body,
		rollback.Spec.ToReleaseRef.Name, rollback.Status.FromReleaseRef.Name, escape.Markdown(rollback.Spec.Reason),
		rollback.Metadata.Name, escape.Markdown(rollback.Status.Actor.String()))
}
