package e2e

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

func TestIsolateFindsACulpritAcrossAKillAndReleasesTheOthers(t *testing.T) {
	g, d := startTrain(t, Options{})
	culprit := g.greenPull(Image("1.1"))
	innocent := g.greenPull(githubtest.Files{"prod-1/stage/values.yaml": "replicas: 2\n"})
	d.apply(resource.KindReleasePolicy, shopsReleaser+", enabled: true, isolate: true, maxAttempts: 1")
	failed := d.awaitRun(1, "WaitingForChecks", "ci")
	g.shop.AddCheckRun(failed.Status.Commit, "ci", "failure")
	d.awaitIntake(1, "FindingCulprit", failed.Metadata.Name)

	g.Kill()
	g.Restart()
	firstHalf := failed.Status.Changes[0].Merge
	g.expect(firstHalf, 1, "success")
	g.shop.AddCheckRun(firstHalf, "ci", "failure")
	g.shop.AddCheckRun(d.awaitRun(2, "WaitingForChecks", "ci").Status.Commit, "ci", "success")
	d.awaitRun(2, "Released", "#2")
	if culprit.Merged() || !innocent.Merged() {
		t.Errorf("the culprit is merged: %t; the other: %t", culprit.Merged(), innocent.Merged())
	}
	awaitNth[resource.ReleaseRun](d, 1, resource.Reported, resource.Reported, "")
	var said string
	for _, comment := range culprit.BotComments() {
		said += comment.Body
	}
	d.mentions(said, "This pull request made run", "is failing ci")
}
