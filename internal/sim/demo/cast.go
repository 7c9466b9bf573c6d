package demo

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/apiclient"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

const (
	// patience is how long any one step may take, on however busy a machine.
	patience     = 3 * time.Minute
	pollInterval = 50 * time.Millisecond
)

// play is one performance. Its clients are the API as the administrator and as two people.
type play struct {
	*Stage
	admin, maintainer, reviewer *apiclient.Client
}

func (s *Stage) newPlay() (p play, err error) {
	p.Stage = s
	for client, token := range map[**apiclient.Client]string{
		&p.admin: string(s.Config.AdminToken), &p.maintainer: s.hub.UserToken(maintainer),
		&p.reviewer: s.hub.UserToken(reviewer),
	} {
		if *client, err = apiclient.New(s.Config.PublicURL, apiclient.StaticToken(token)); err != nil {
			break
		}
	}
	return p, err
}

func (s *Stage) say(format string, args ...any) { _, _ = fmt.Fprintf(s.out, format+"\n", args...) }

// await polls until done says so or fails.
func await(ctx context.Context, what string, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if finished, err := done(); finished || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w", what, context.Cause(ctx))
		case <-time.After(pollInterval):
		}
	}
}

// awaitReason returns the first resource of a kind whose condition has a reason. One that is False ends the wait.
func awaitReason[T any, P resource.Pointer[T]](
	ctx context.Context, p play, conditionType, reason string, also func(*T) bool,
) (found *T, err error) {
	kind := resource.KindOf(P(nil)).Name
	err = await(ctx, fmt.Sprintf("a %s to be %s", kind, reason), func() (bool, error) {
		all, err := resource.List[T, P](ctx, p.admin, resource.Query{Namespace: resource.DefaultNamespace})
		for _, object := range all {
			switch condition := resource.StatusOf(P(object)).Condition(conditionType); {
			case also != nil && !also(object):
			case condition.Reason == reason:
				found = object
				return true, nil
			case condition.Status == resource.False && also == nil:
				return false, fmt.Errorf("the %s ended with %s: %s", kind, condition.Reason, condition.Message)
			}
		}
		return false, err
	})
	return found, err
}

// applyAs returns the result for the last of some objects.
func applyAs(
	ctx context.Context, client *apiclient.Client, objects ...resource.Object,
) (last resource.Result, err error) {
	results, err := client.Apply(ctx, false, objects...)
	for _, last = range results {
		if last.Status == resource.Failed {
			return last, fmt.Errorf("apply %s: %s", last.Ref(), last.Error)
		}
	}
	return last, err
}

func (p play) applyFile(ctx context.Context, name string) error {
	// The tracks' own schedule is half a day away, so that it takes no part in the story.
	values := map[string]string{"REGISTRY": p.registry.Host, "HOUR": strconv.Itoa((p.today.Hour() + 12) % 24)}
	text := os.Expand(embedded(name)[name], func(variable string) string { return values[variable] })
	objects, err := resource.Decode(name, []byte(text))
	if err == nil {
		_, err = applyAs(ctx, p.admin, objects...)
	}
	return err
}

func (p play) createApp(name string, pins githubtest.Files) *githubtest.Repo {
	content := embedded("chart")
	content["cicd.yaml"] = "deploy:\n  chart:\n    path: chart\n"
	maps.Copy(content, pins)
	repo := p.hub.CreateRepo("acme/gitops-"+name, content)
	repo.SetRole(reviewer, "write")
	return repo
}

// concluded waits for a check of a commit to end.
func concluded(ctx context.Context, repo *githubtest.Repo, commit, check string) (run githubtest.CheckRun, err error) {
	err = await(ctx, check+" on "+repo.FullName(), func() (bool, error) {
		if runs := repo.CheckRuns(commit, check); len(runs) > 0 {
			run = runs[len(runs)-1]
		}
		return run.Conclusion != "", nil
	})
	return run, err
}

// tellCheck says what the App found on a commit of the shop, and fails if that is not what the story needs.
func (p play) tellCheck(ctx context.Context, commit, conclusion string) error {
	run, err := concluded(ctx, p.shop, commit, predict.Name)
	if err != nil {
		return err
	}
	var stored struct{ Repositories map[string]report.Report }
	if err := p.admin.Do(ctx, http.MethodGet, "/v0/checks/"+run.ExternalID, nil, nil, &stored); err != nil {
		return err
	}
	mark := "✗"
	if run.Conclusion == "success" {
		mark = "✓"
	}
	outline := stored.Repositories[p.shop.FullName()].Outline("")
	p.say("   %s %s: %s. %s", mark, run.Name, outline.Outcome, outline.Scope)
	for _, row := range outline.Findings {
		p.say("     %s  %s  %s  %s\n           %s", row.Label, row.Environment, row.Resource, row.PolicyAndRule, row.Message)
	}
	if run.Conclusion != conclusion {
		return fmt.Errorf("the check concluded %s, where the story needs %s", run.Conclusion, conclusion)
	}
	return nil
}
