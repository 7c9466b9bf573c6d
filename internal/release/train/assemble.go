package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

// mergesPerSave is how many merges a crash or a rate limit can cost.
const mergesPerSave = 10

// workBranch takes the merges one by one, so that CI sees a single push to the scratch branch.
func workBranch(run *resource.ReleaseRun) string { return "signalbox/merge/" + run.Metadata.Name }

// assemble makes the combined commit and has it checked.
func (s *submitter) assemble(ctx context.Context) error {
	session, err := s.writer(ctx)
	if err != nil {
		return err
	}
	if err := s.mergeAll(ctx, session); err != nil {
		return err
	}
	commit := s.run.Status.Commit
	if commit == s.run.Status.Base {
		return endf(NothingToRelease, "%s already has %s", s.project().Branch, numbersOf(s.run.Status.Changes))
	}
	if err := session.PushForCI(ctx, s.run.ScratchBranch(), s.run.Status.Base, commit); err != nil {
		return err
	}
	message := fmt.Sprintf("%s is at %s", s.run.ScratchBranch(), commit)
	return s.done(ctx, resource.Assembled, message, func(tx *apply.Tx, run *resource.ReleaseRun) error {
		setCondition(run, resource.Checked, resource.Unknown, WaitingForChecks, "", tx.Now)
		return s.Checks.CheckCommit(ctx, tx.Store, session.Repo(), commit, s.project().Branch)
	})
}

func (s *submitter) mergeAll(ctx context.Context, session *github.Session) (err error) {
	changes, merged := s.run.Status.Changes, s.run.Status.Merged
	if merged == len(changes) {
		return nil
	}
	// This drops any merge that was made but not stored, as when its reply was lost.
	tip := cmp.Or(s.run.Status.Commit, s.run.Status.Base)
	if err := session.ResetBranch(ctx, workBranch(s.run), tip); err != nil {
		return err
	}
	for batch := range slices.Chunk(changes[merged:], mergesPerSave) {
		var merges []string
		for _, change := range batch {
			if tip, err = s.merge(ctx, session, tip, change); err != nil {
				return err
			}
			merges = append(merges, tip)
		}
		err := s.save(ctx, func(_ *apply.Tx, run *resource.ReleaseRun) error {
			for i, merge := range merges {
				run.Status.Changes[merged+i].Merge = merge
			}
			run.Status.Commit, run.Status.Merged = tip, merged+len(batch)
			return nil
		})
		if err != nil {
			return err
		}
		merged += len(batch)
	}
	return nil
}

// merge returns the new tip. GitHub merges into whatever the branch holds, so only the parents
// show that nobody slipped in a commit of their own.
func (s *submitter) merge(
	ctx context.Context, session *github.Session, tip string, change resource.Change,
) (string, error) {
	branch := workBranch(s.run)
	made, err := session.Merge(ctx, branch, change.Head, mergeMessage(s.run, change))
	switch {
	case errors.Is(err, github.ErrConflict):
		const conflict = "#%d conflicts with %s or with a change of a lower number; mend it, or hold one of them back"
		end := endf(Conflict, conflict, change.Number, s.project().Branch)
		end.symptom, end.conflicting = "has a merge conflict", change.Number
		return "", end
	case err != nil:
		return "", err
	case slices.Equal(made.Parents, []string{tip, change.Head}):
		return made.SHA, nil
	case made.SHA == "":
		if contained, err := session.Contains(ctx, tip, change.Head); contained || err != nil {
			return tip, err
		}
	}
	return "", endf(ScratchMoved, "someone else pushed to %s; leave the branches under signalbox/ to the train", branch)
}

// mergeMessage has the run's id, which makes the combined commit, and so a claim on it, this run's alone.
func mergeMessage(run *resource.ReleaseRun, change resource.Change) string {
	// A title with [skip ci] would keep the combined commit from being checked.
	title := strings.NewReplacer("[", "(", "]", ")").Replace(escape.Line(change.Title))
	trailer := fmt.Sprintf("Release-Run: %s/%s %s", run.Metadata.Namespace, run.Metadata.Name, run.Metadata.UID)
	return fmt.Sprintf("Merge pull request #%d: %s\n\n%s\n", change.Number, title, trailer)
}
