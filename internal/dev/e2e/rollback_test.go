package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

func TestAFailedDeploymentIsRolledBackAndNotShippedAgain(t *testing.T) {
	g, d := startTrain(t, Options{})
	for i, state := range []string{"success", "success", "failure"} {
		commit := g.shop.Commit("main", "Ship", githubtest.Files{"build": strings.Repeat("i", i+1)})
		d.release("record", "shop", "--git", "acme/gitops-shop@"+commit)
		g.shop.SetDeploymentStatus(g.shop.Deploy(commit, "production", nil), state)
		awaitNth[resource.Release](d, i+1, resource.Healthy, map[bool]string{true: "DeploymentSucceeded", false: "DeploymentFailed"}[i < 2], "")
	}
	releases := listedAt[resource.Release](d)
	back := awaitNth[resource.Rollback](d, 1, resource.Succeeded, "DeploymentTriggered", "")
	if back.Spec.ToReleaseRef.Name != releases[1].Metadata.Name || !back.Status.Automatic {
		t.Fatalf("got %s", resource.Encode(back))
	}
	g.shop.SetDeploymentStatus(back.Status.DeploymentID, "success")
	awaitNth[resource.Rollback](d, 1, resource.Succeeded, "DeploymentSucceeded", "")
	d.mentions(d.release("history", "shop"), "rolled back")
	d.mentions(d.run(1, "", "release", "start", "shop").Stdout, releases[2].Metadata.Name, "would ship them again", "release resume shop")
}

func TestRollbacksAndRejectionsTaintImages(t *testing.T) {
	s := newTrackStream(t)
	d := releaseDesk{Start(t, Options{Config: s.config()})}
	s.applyExample(d.Server)
	bad := time.Now().AddDate(0, 0, -14).Format("06.01.02-1")
	s.Release(bad, "standard")
	for _, version := range []string{s.version["trailing"], s.version["standard"], bad} {
		d.release("record", "app", "--image", s.Repository+":"+version, "--activate")
		d.release("health", "app", "healthy")
	}
	releases := listedAt[resource.Release](d)
	d.mentions(d.release("reject", releases[1].Metadata.Name, "--reason", "it leaks"), "rejected")
	d.mentions(d.run(0, "", "audit").Stdout, "reject", "it leaks")
	d.mentions(d.run(0, "", "release", "rollback", "app").Stderr, "to "+releases[0].Metadata.Name, "TrackSet default/app")
	awaitNth[resource.Promotion](d, 1, resource.Promoted, resource.PromotionTainted, "no track is on it")
	awaitNth[resource.Promotion](d, 2, resource.Promoted, resource.PromotionTainted, "still on it: standard")
	d.mentions(d.run(0, "", "tracks", "state", "--track-set", "app").Stdout, "tainted: "+s.version["standard"]+", "+bad)
	d.mentions(d.release("history", "app"), "rejected")
}
