package demo

import (
	"context"
	"fmt"
	"strings"

	"github.com/signalbox-dev/signalbox/handlers"
	"github.com/signalbox-dev/signalbox/internal/release/rollback"
	"github.com/signalbox-dev/signalbox/internal/release/train"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/ocitest"
)

// How many days ago the shop's earlier releases were.
const (
	running   = 3
	previous  = 10
	dueForUse = 17
	tainted   = 24
	settled   = 31
)

// story is a play with what its acts hand on to each other.
type story struct {
	play
	pull *githubtest.Pull
	run  *resource.ReleaseRun
}

// Play tells the story, and fails if the server does anything else. The server must be listening.
func (s *Stage) Play(ctx context.Context) error {
	p, err := s.newPlay()
	if err != nil {
		return err
	}
	s.say("This is the real signalbox server, at %s.", s.Config.PublicURL)
	s.say("GitHub is a local fake (%s) and the registry is in memory (%s).", s.hub.URL, s.registry.Host)
	s.say("They are stand-ins, as are the people, their CI and their deployer. Nothing leaves this machine.")
	t := &story{play: p}
	if err := t.prologue(ctx); err != nil {
		return fmt.Errorf("set the scene: %w", err)
	}
	for i, act := range []struct {
		title string
		play  func(context.Context) error
	}{
		{"A red pull request", t.redPull},
		{"Its fix", t.fix},
		{"A release", t.release},
		{"A track move", t.trackMove},
		{"A rollback", t.rollBack},
	} {
		s.say("\n%d. %s", i+1, act.title)
		if err := act.play(ctx); err != nil {
			return fmt.Errorf("%s: %w", strings.ToLower(act.title), err)
		}
	}
	return nil
}

// prologue gives the shop three clusters, a past in the registry and in the ledger, and its resources.
func (t *story) prologue(ctx context.Context) error {
	for _, cluster := range clusters() {
		t.hub.CreateRepo("acme/gitops-"+cluster, embedded("30-policy")).SetRole(reviewer, "write")
	}
	t.shop = t.createApp("shop", pin(t.version(previous), 3, clusters()...))
	t.shop.SetRole(author, "write")
	commits := map[int]string{previous: t.shop.Resolve("main")}
	commits[running] = t.shop.Commit("main", "Deploy "+t.version(running), pin(t.version(running), 3, clusters()...))
	for daysAgo, markers := range map[int][]string{
		running: {"latest"}, previous: nil, dueForUse: nil,
		tainted: {t.version(tainted) + resource.TaintSuffix}, settled: {"standard", "trailing"},
	} {
		if err := t.push(ctx, t.version(daysAgo), markers...); err != nil {
			return err
		}
	}
	t.hub.SetWebhook(t.Config.PublicURL+handlers.Path, string(t.Config.GitHub.WebhookSecret))
	if err := t.applyFile(ctx, "story.yaml"); err != nil {
		return err
	}
	for _, daysAgo := range []int{previous, running} {
		recorded, err := applyAs(ctx, t.admin,
			&resource.Release{Config: resource.ReleaseConfig{TargetName: "shop", Revisions: resource.Revisions{{
				Name: "source", Type: resource.RevisionGit, ID: commits[daysAgo],
				Source: t.shop.FullName(), Metadata: map[string]any{"tags": []string{t.version(daysAgo)}},
			}}}, Header: header(resource.KindRelease)})
		if err != nil {
			return err
		}
		if _, err := t.deploy(ctx, commits[daysAgo], recorded.Name); err != nil {
			return err
		}
	}
	return nil
}

func header(kind string) resource.Header {
	return resource.Header{APIVersion: resource.APIVersion, Kind: kind}
}

func (s *Stage) push(ctx context.Context, version string, markers ...string) error {
	_, err := s.registry.Push(ctx, image, ocitest.Image{Content: version}, append(markers, version)...)
	return err
}

// deploy has the deployer roll a commit out, and waits until the ledger holds its release for healthy.
func (t *story) deploy(ctx context.Context, commit, release string) (deployment int64, err error) {
	deployment = t.shop.Deploy(commit, resource.DefaultEnvironment, nil)
	t.shop.SetDeploymentStatus(deployment, "success")
	_, err = t.awaitActive(ctx, release)
	return deployment, err
}

func (t *story) awaitActive(ctx context.Context, name string) (release *resource.Release, err error) {
	err = await(ctx, name+" to be active and healthy", func() (bool, error) {
		release, err = resource.Get[resource.Release](ctx, t.admin, resource.DefaultNamespace, name)
		return err == nil && release.Status.IsTrue(resource.Active) && release.Status.IsTrue(resource.Healthy), err
	})
	return release, err
}

func (t *story) redPull(ctx context.Context) error {
	t.pull = t.shop.OpenPull(githubtest.PullOptions{
		Title: "Ship the new checkout", Author: author, Files: pin("latest", 3, "prod-1"),
	})
	t.say("   %s opens %s#%d, which gives prod-1/live the image tag \"latest\".", author, t.shop.FullName(), t.pull.Number)
	t.say("   signalbox renders the chart, and judges it by the policies in acme/gitops-prod-1.")
	return t.tellCheck(ctx, t.pull.Head(), "failure")
}

func (t *story) fix(ctx context.Context) error {
	t.say("   %s pins the image to %s, on every cluster.", author, t.version(0))
	return t.tellCheck(ctx, t.pull.Push(pin(t.version(0), 3, clusters()...)), "success")
}

func (t *story) release(ctx context.Context) (err error) {
	t.shop.AddCheckRun(t.pull.Head(), "ci", "success")
	t.run, err = awaitReason[resource.ReleaseRun](ctx, t.play, resource.Succeeded, train.WaitingForChecks, nil)
	if err != nil {
		return err
	}
	commit := t.run.Status.Commit
	t.say("   CI passes too, so every open change is green, and the release policy starts %s.", t.run.Metadata.Name)
	t.say("   The train merges the changes on a scratch branch, and has that commit, %.7s, checked again.", commit)
	if err := t.tellCheck(ctx, commit, "success"); err != nil {
		return err
	}
	t.shop.AddCheckRun(commit, "ci", "success")
	if t.run, err = awaitReason[resource.ReleaseRun](ctx, t.play, resource.Succeeded, train.Publishing, nil); err != nil {
		return err
	}
	if err := t.push(ctx, t.run.Status.Version); err != nil {
		return err
	}
	t.say("   It claims the version %s, and the publish workflow pushes the image.", t.run.Status.Version)
	t.shop.SetStatus(commit, t.run.Status.Project.Publish.StatusContext, "success")
	if t.run, err = awaitReason[resource.ReleaseRun](ctx, t.play, resource.Succeeded, train.Released, nil); err != nil {
		return err
	}
	t.say("   ✓ Released %s: main is at %.7s, and the ledger has %s.",
		t.run.Tag(), t.shop.Resolve("main"), t.run.Status.ReleaseRef)
	return nil
}

func (t *story) trackMove(ctx context.Context) error {
	automatic, err := awaitReason[resource.Promotion](ctx, t.play, resource.Promoted, resource.PromotionMoved, nil)
	if err != nil {
		return err
	}
	t.say("   The GitHub release moves the track latest at once.")
	t.tellMoves(automatic)
	head := header(resource.KindPromotion)
	asked, err := applyAs(ctx, t.maintainer, &resource.Promotion{Header: head, Spec: resource.PromotionSpec{
		TrackSetRef: resource.LocalRef{Name: "shop"}, Tracks: []string{"standard"},
		Reason: "It has run for two weeks without trouble",
	}})
	if err != nil {
		return err
	}
	t.say("   standard follows 14 days behind. %s asks to promote it ahead of its schedule; the plan is %s.",
		maintainer, asked.Status)
	approval := resource.Ref{Kind: resource.KindApproval, Namespace: asked.Namespace, Name: asked.Approval}
	decision := resource.Decision{Comment: "The plan is what I expected."}
	if err := t.reviewer.Act(ctx, approval, resource.VerbApprove, decision, nil); err != nil {
		return err
	}
	t.say("   %s approves it.", reviewer)
	manual, err := awaitReason(ctx, t.play, resource.Promoted, resource.PromotionMoved, func(p *resource.Promotion) bool {
		return p.Metadata.Name == asked.Name
	})
	if err == nil {
		t.tellMoves(manual)
	}
	return err
}

func (t *story) tellMoves(promotion *resource.Promotion) {
	for _, move := range promotion.Status.Landed {
		t.say("   ✓ %s moved from %s to %s.", move.Track, move.FromVersion, move.Version)
	}
}

func (t *story) rollBack(ctx context.Context) error {
	rollout, err := t.deploy(ctx, t.run.Status.Commit, t.run.Status.ReleaseRef)
	if err != nil {
		return err
	}
	t.shop.SetDeploymentStatus(rollout, "failure")
	t.say("   %s goes live, and then its deployment reports a failure.", t.run.Tag())
	back, err := awaitReason[resource.Rollback](ctx, t.play, resource.Succeeded, rollback.DeploymentTriggered, nil)
	if err != nil {
		return err
	}
	t.say("   The rollback policy asks the deployer for the nearest healthy release.")
	t.shop.SetDeploymentStatus(back.Status.DeploymentID, "success")
	_, err = awaitReason[resource.Rollback](ctx, t.play, resource.Succeeded, rollback.DeploymentSucceeded, nil)
	if err != nil {
		return err
	}
	active, err := t.awaitActive(ctx, back.Spec.ToReleaseRef.Name)
	if err != nil {
		return err
	}
	t.say("   ✓ Rolled back to %s. Automatic releases are paused until someone resumes the project.", active.Version())
	return nil
}
