package train

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Holds lists all that holds a project's branch now, freezes first. Some may be other projects'.
func (t *Train) Holds(ctx context.Context, project *resource.Project) ([]resource.ProjectHold, error) {
	onBranch, err := projectsOnBranch(ctx, t.Apply, project.Spec)
	return holdsOf(onBranch, t.Apply.Now()), err
}

func holdsOf(projects []*resource.Project, now time.Time) []resource.ProjectHold {
	var freezes, pauses []resource.ProjectHold
	for _, project := range projects {
		for _, hold := range project.HoldsAt(now) {
			if hold.Kind == resource.HoldPause {
				pauses = append(pauses, hold)
			} else {
				freezes = append(freezes, hold)
			}
		}
	}
	return slices.Concat(freezes, pauses)
}

// explainHold words a hold for someone in a namespace.
func explainHold(hold resource.ProjectHold, namespace string) (reason, message string) {
	if hold.Kind != resource.HoldPause {
		return Frozen, fmt.Sprintf("project %s is frozen %s", nameFrom(namespace, hold.Project), hold.Hold)
	}
	resume := resumeCommand(hold.Project, namespace)
	return Paused, fmt.Sprintf("automatic releases are paused %s; go on with `%s`", hold.Hold, resume)
}

func resumeCommand(project resource.Ref, namespace string) string {
	if project.Namespace != namespace {
		return "signalbox release resume " + project.Name + " -n " + project.Namespace
	}
	return "signalbox release resume " + project.Name
}

// FreezeRequest says why a project is frozen, and for how long.
type FreezeRequest struct {
	Reason string `json:"reason,omitempty"`
	// For is unset for a freeze that lasts until someone resumes the project.
	For resource.Duration `json:"for,omitempty"`
	// Seen, if set, is the project's HoldsVersion as the caller saw it.
	Seen string `json:"seen,omitempty"`
}

// Freeze stops all releases of a project's branch, the active run included. To shorten a freeze is to
// resume early, and takes that verb too.
func (t *Train) Freeze(ctx context.Context, action apply.Action, request FreezeRequest) (*resource.Project, error) {
	action.Verb, action.Detail = resource.VerbFreeze, request.Reason
	return apply.Act(ctx, t.Apply, action, func(tx *apply.Tx, project *resource.Project) error {
		if err := resource.CheckReason("reason", request.Reason); err != nil {
			return err
		}
		if err := holdsAreAsSeen(project, request.Seen, tx.Now); err != nil {
			return err
		}
		freeze := &resource.Hold{By: action.Subject.String(), Reason: request.Reason, Since: tx.Now}
		if request.For > 0 {
			freeze.Until = tx.Now.Add(time.Duration(request.For))
		}
		was := project.Status.Freeze
		shortens := was != nil && request.For > 0 && (was.Until.IsZero() || was.Until.After(freeze.Until))
		if shortens {
			if err := authz.Review(ctx, tx, action.Subject, resource.PermissionTo(resource.VerbResume, project)); err != nil {
				return fmt.Errorf("%w; this would end a longer freeze early: project %s is frozen %s", err, action.Name, was)
			}
		}
		project.Status.Freeze = freeze
		return nil
	})
}

// ResumeRequest says what to lift.
type ResumeRequest struct {
	// Only is freeze or pause. By default both are lifted.
	Only resource.HoldKind `json:"only,omitempty"`
	// Seen, if set, is the project's HoldsVersion as the caller saw it.
	Seen string `json:"seen,omitempty"`
}

// Resume lifts a project's own freeze made by hand, and the pause that follows a rollback. Freeze windows stay.
func (t *Train) Resume(ctx context.Context, action apply.Action, request ResumeRequest) (*resource.Project, error) {
	action.Verb, action.Detail = resource.VerbResume, string(request.Only)
	return apply.Act(ctx, t.Apply, action, func(tx *apply.Tx, project *resource.Project) error {
		if err := holdsAreAsSeen(project, request.Seen, tx.Now); err != nil {
			return err
		}
		switch request.Only {
		case "":
			project.Status.Freeze, project.Status.Pause = nil, nil
		case resource.HoldFreeze:
			project.Status.Freeze = nil
		case resource.HoldPause:
			project.Status.Pause = nil
		default:
			return resource.Invalidf("only: %q cannot be lifted; name freeze or pause", request.Only)
		}
		return nil
	})
}

func holdsAreAsSeen(project *resource.Project, seen string, now time.Time) error {
	if seen == "" || seen == project.HoldsVersion(now) {
		return nil
	}
	return resource.Conflictf("what holds project %s has changed since you looked; look again", project.Metadata.Name)
}
