package train

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Changes is a project's open pull requests, as a run would find them now.
type Changes struct {
	// Refusal, if set, names a rule of the branch under which none can be released.
	Refusal string
	// Open is in order of number.
	Open []ChangeState
}

// ChangeState is an open pull request, and what it still needs. One with no Exclusion and no Needs is green.
type ChangeState struct {
	resource.Change
	// Exclusion says why it neither rides with a release nor holds one up, such as "is a draft".
	Exclusion string
	// Needs each go on from its number, such as "is failing ci".
	Needs []string
}

// OpenChanges asks GitHub about a project's pull requests, whether or not it has a ReleasePolicy.
// The caller decides who may see them.
func (t *Train) OpenChanges(ctx context.Context, project *resource.Project) (Changes, error) {
	session, err := t.open(ctx, project.Spec, readAccess())
	if err != nil {
		return Changes{}, err
	}
	defer session.Close(ctx)
	open, needs, err := t.readBranch(ctx, session, project.Spec)
	if err == nil {
		err = needs.inspect(ctx, session, open.Head, needs.openChanges(open.Changes, nil))
	}
	if err != nil {
		return Changes{}, err
	}
	var changes Changes
	if refusal := needs.refusal(); refusal != nil {
		changes.Refusal = refusal.message
	}
	for i, record := range recordOf(open.Changes) {
		state := ChangeState{Change: record, Exclusion: needs.exclusion(open.Changes[i])}
		if state.Exclusion == "" {
			state.Needs = needs.problems(open.Changes[i])
		}
		changes.Open = append(changes.Open, state)
	}
	return changes, nil
}
