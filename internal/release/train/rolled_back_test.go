package train

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// rollBack stores a rollback and its pause. It has that pull request in a repository, or with 0 is a deployment.
func (y *yard) rollBack(repository string, pull int) {
	y.t.Helper()
	method := "timeout: 1h"
	if pull != 0 {
		method = "pullRequest: {paths: [pins.yaml]}"
	}
	stored := y.document(resource.KindRollback, `""`, "toReleaseRef: {target: shop}", "reason: it is broken", method)
	name := applytest.Apply(y.t, y.Apply, stored).Name
	_, err := apply.SetStatus(y.t.Context(), y.Apply, "test", y.namespace, name, func(tx *apply.Tx, rollback *resource.Rollback) error {
		rollback.Status.FromReleaseRef.Name, rollback.Status.Repository, rollback.Status.PullRequest = "shop-bad", repository, pull
		_, err := apply.SetStatus(y.t.Context(), tx, "test", y.namespace, shop, func(_ *apply.Tx, project *resource.Project) error {
			project.Status.Pause = rollback.Pause(tx.Now)
			return nil
		})
		return err
	})
	y.must(err)
}

func TestARunThatWouldShipARolledBackReleaseAgainNeedsResume(t *testing.T) {
	for name, rollBack := range map[string]func(*yard){
		"after a deployment":             func(y *yard) { y.rollBack(y.repo.FullName(), 0) },
		"after a pull request elsewhere": func(y *yard) { y.rollBack("acme/gitops", 1) },
	} {
		t.Run(name, func(t *testing.T) {
			y := newYard(t)
			main := y.repo.Resolve("main")
			y.change()
			y.start()
			y.conclude("success", "success")
			rollBack(y)
			y.settle()
			y.wantRun(resource.False, Paused, "changes of shop-bad", "it is broken", "release resume shop")
			y.wantUntouched(main)
			_, err := y.tryStart(resource.ReleaseRunSpec{})
			applytest.Refused(t, err, resource.ErrConflict, "would ship them again")
			_, err = y.Resume(t.Context(), y.action(shop), ResumeRequest{})
			y.must(err)
			y.start()
			y.passChecks()
			y.wantRun(resource.True, Released)
		})
	}
}

func TestARunThatCarriesTheRollbacksPullRequestNeedsNoResume(t *testing.T) {
	y := newYard(t)
	main, other, revert := y.repo.Resolve("main"), y.change(), y.change()
	y.rollBack(y.repo.FullName(), revert.Number)
	_, err := y.tryStart(resource.ReleaseRunSpec{Changes: []int{other.Number}})
	applytest.Refused(t, err, resource.ErrConflict, "release #2 with it")

	y.repo.AddCheckRun(revert.Head(), "ci", "failure")
	y.start()
	y.wantRun(resource.False, Paused, "release #2 with it")
	y.wantUntouched(main)

	revert.Push(map[string]string{"pins.yaml": "tag: good\n"})
	y.repo.AddCheckRun(revert.Head(), "ci", "success")
	for _, number := range []int{revert.Number, other.Number} {
		y.start(number)
		y.passChecks()
		y.wantRun(resource.True, Released)
	}
}
