package demo

import (
	"context"
	"strings"

	"github.com/signalbox-dev/signalbox/checks/policyimpact"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

// Invite adds what makes the pages worth a visit after the story: more apps, a change of policy
// and a request to approve. Then it says how to sign in, and stands by until ctx ends.
func (s *Stage) Invite(ctx context.Context) error {
	p, err := s.newPlay()
	if err != nil {
		return err
	}
	s.say("\nAdding more apps, a change of policy and a request that waits for you...")
	if err := p.moreApps(ctx); err != nil {
		return err
	}
	if err := p.tightenPolicy(ctx); err != nil {
		return err
	}
	if err := p.leaveRequest(ctx); err != nil {
		return err
	}
	s.say("\nThe pages are at %s", s.Config.PublicURL)
	s.say("Sign in with GitHub as %s, who may do everything, or as %s, who may read one repository.", maintainer, author)
	s.say("For the commands:\n\n  export SIGNALBOX_SERVER=%s SIGNALBOX_TOKEN=%s\n",
		s.Config.PublicURL, string(s.Config.AdminToken))
	s.say("Press Ctrl-C to stop. Nothing is kept.")
	return p.standBy(ctx)
}

func (p play) moreApps(ctx context.Context) error {
	const before, after = "1.4.0", "1.5.0"
	for _, app := range []struct {
		name, title string
		main, pull  githubtest.Files
	}{
		{"search", "Rank by freshness", pin(before, 1, "prod-1", "stage-1"), pin(after, 1, "prod-1", "stage-1")},
		{"payments", "Try the nightly build", pin(before, 4, "prod-2", "stage-1"), pin("latest", 4, "prod-2")},
		{"accounts", "Add passkeys", pin(before, 2, clusters()...), pin(after, 2, clusters()...)},
	} {
		repo := p.createApp(app.name, app.main)
		pull := repo.OpenPull(githubtest.PullOptions{Title: app.title, Author: reviewer, Files: app.pull})
		repo.AddCheckRun(pull.Head(), "ci", "success")
		if _, err := concluded(ctx, repo, pull.Head(), predict.Name); err != nil {
			return err
		}
	}
	return p.applyFile(ctx, "scenery.yaml")
}

func (p play) tightenPolicy(ctx context.Context) error {
	const file = "30-policy/redundancy.yaml"
	repo := p.hub.Repo("acme/gitops-prod-1")
	stricter := strings.Replace(embedded(file)[file], "[Warn]", "[Deny]", 1)
	pull := repo.OpenPull(githubtest.PullOptions{
		Title: "Enforce two replicas", Author: reviewer, Files: githubtest.Files{file: stricter},
	})
	_, err := concluded(ctx, repo, pull.Head(), policyimpact.Name)
	return err
}

func (p play) leaveRequest(ctx context.Context) error {
	project, err := resource.Get[resource.Project](ctx, p.reviewer, resource.DefaultNamespace, "payments")
	if err != nil {
		return err
	}
	project.Spec.RequiredChecks, project.Spec.RequiredApprovals = append(project.Spec.RequiredChecks, "fraud-tests"), 2
	_, err = applyAs(ctx, p.reviewer, resource.Declared(project))
	return err
}
