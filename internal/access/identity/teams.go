package identity

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// TeamsRead is the condition of a RoleBinding or ApprovalPolicy that says whether its teams' members are known.
const TeamsRead = "TeamsRead"

const (
	teamInterval = 5 * time.Minute
	// teamLife is how long members keep their rights while GitHub cannot be asked.
	teamLife = time.Hour
)

// TeamSource reads a team, or wraps github.ErrNoTeam.
type TeamSource interface {
	Team(ctx context.Context, organization, slug string) (github.Team, error)
}

// teams keeps a copy of the teams that resources name, so that no access review waits on GitHub.
type teams struct {
	service *apply.Service
	source  TeamSource
}

// FollowTeams reads a resource's teams after it is written, and all teams every five minutes.
// With a nil source, teams have no members.
func FollowTeams(service *apply.Service, jobs *queue.Queue, source TeamSource) {
	t := &teams{service: service, source: source}
	// The zero Ref stands for every resource. One key keeps an older reading from replacing a newer.
	job := queue.Kind[resource.Ref]{
		Name: "teams.read", Key: func(resource.Ref) string { return "teams" }, Attempts: 4, Timeout: teamInterval,
	}
	job.Handle(jobs, func(ctx context.Context, job queue.Job[resource.Ref]) error { return t.refresh(ctx, job.Args) })
	job.Every(jobs, teamInterval, resource.Ref{})
	written := func(ctx context.Context, tx *apply.Tx, object resource.Object) error {
		if len(teamsOf(object)) == 0 && resource.StatusOf(object).Condition(TeamsRead).Status == resource.Unknown {
			return nil
		}
		return job.Insert(ctx, jobs, tx.Store, resource.RefOf(object))
	}
	apply.Register(service, apply.Hooks[resource.RoleBinding]{
		Written: func(ctx context.Context, tx *apply.Tx, change apply.Change[resource.RoleBinding]) error {
			return written(ctx, tx, change.Object)
		},
	})
	apply.Register(service, apply.Hooks[resource.ApprovalPolicy]{
		Written: func(ctx context.Context, tx *apply.Tx, change apply.Change[resource.ApprovalPolicy]) error {
			return written(ctx, tx, change.Object)
		},
	})
}

func teamsOf(object resource.Object) []string {
	var names []string
	for _, subject := range resource.SubjectsOf(object) {
		if subject.Kind == resource.SubjectTeam {
			names = append(names, strings.ToLower(subject.Name))
		}
	}
	return names
}

func (t *teams) refresh(ctx context.Context, ref resource.Ref) error {
	objects, err := t.naming(ctx, ref)
	if err != nil {
		return err
	}
	outcomes := map[string]resource.Condition{}
	var trouble error
	for _, object := range objects {
		condition := resource.Condition{Type: TeamsRead, Status: resource.True, Reason: "Read"}
		for _, team := range teamsOf(object) {
			if _, done := outcomes[team]; !done {
				outcomes[team], err = t.read(ctx, team)
				trouble = errors.Join(trouble, err)
			}
			if outcomes[team].Status == resource.False {
				condition = outcomes[team]
			}
		}
		trouble = errors.Join(trouble, t.note(ctx, object, condition))
	}
	return trouble
}

// naming returns one resource or, for the zero Ref, all that name a team.
func (t *teams) naming(ctx context.Context, ref resource.Ref) (objects []resource.Object, _ error) {
	if ref != (resource.Ref{}) {
		object, err := t.service.Get(ctx, ref)
		if errors.Is(err, resource.ErrNotFound) {
			return nil, nil
		}
		return []resource.Object{object}, err
	}
	for _, kind := range []string{resource.KindRoleBinding, resource.KindApprovalPolicy, resource.KindApproval} {
		found, err := resource.ListAll(ctx, t.service, resource.Query{Kind: kind, Terms: []string{resource.NamesTeams}})
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// read stores a team's members. It returns a False condition if they are not known, and an error if a retry may help.
func (t *teams) read(ctx context.Context, team string) (resource.Condition, error) {
	unread := func(reason string, cause error) resource.Condition {
		return resource.Condition{
			Type: TeamsRead, Status: resource.False, Reason: reason, Message: fmt.Sprintf("team %s: %v", team, cause),
		}
	}
	if t.source == nil {
		return unread("NoGitHubApp", errors.New("the server has no GitHub App to ask for its members")), nil
	}
	organization, slug, _ := strings.Cut(team, "/")
	found, err := t.source.Team(ctx, organization, slug)
	var outcome resource.Condition
	switch {
	case errors.Is(err, github.ErrNoTeam):
		outcome = unread("TeamNotFound", err)
	case err != nil:
		return unread("GitHubUnreachable", err), err
	}
	subject := resource.Subject{Kind: resource.SubjectTeam, Name: team, UID: found.ID.String()}
	if err := t.service.Pin(ctx, subject); err != nil {
		return outcome, err
	}
	members := map[string]string{}
	switch why, err := authz.Usurps(ctx, t.service, subject); {
	case err != nil:
		return outcome, err
	case why != "":
		outcome = unread("TeamReplaced", errors.New(why))
	default:
		for _, member := range found.Members {
			members[member.Login] = member.ID.String()
		}
	}
	return outcome, t.service.Transact(ctx, func(tx *apply.Tx) error {
		return store.ResourcesIn(tx.Store).SetTeam(ctx, team, members, tx.Now.Add(teamLife))
	})
}

func (t *teams) note(ctx context.Context, object resource.Object, condition resource.Condition) (err error) {
	switch object.(type) {
	case *resource.RoleBinding:
		err = setCondition[resource.RoleBinding](ctx, t.service, object, condition)
	case *resource.ApprovalPolicy:
		err = setCondition[resource.ApprovalPolicy](ctx, t.service, object, condition)
	}
	return resource.UnlessGone(err)
}

func setCondition[T any, P resource.Pointer[T]](
	ctx context.Context, service *apply.Service, read resource.Object, condition resource.Condition,
) error {
	ref := resource.RefOf(read)
	_, err := apply.SetStatus[T, P](ctx, service, "teams", ref.Namespace, ref.Name, func(tx *apply.Tx, object *T) error {
		// A write since has queued a reading of its own.
		if slices.Equal(teamsOf(P(object)), teamsOf(read)) {
			resource.StatusOf(P(object)).SetCondition(condition, tx.Now)
		}
		return nil
	})
	return err
}
