package train

import (
	"slices"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// neighbour is the namespace of a second project on the yard's repository.
func (y *yard) neighbour() string { return y.namespace + "-team" }

// nextDoor does something in the neighbour's namespace.
func (y *yard) nextDoor(do func()) {
	defer func(own string) { y.namespace = own }(y.namespace)
	y.namespace = y.neighbour()
	do()
}

func (y *yard) pause() {
	_, err := apply.SetStatus(y.t.Context(), y.Apply, "test", y.namespace, shop, func(tx *apply.Tx, project *resource.Project) error {
		project.Status.Pause = &resource.Hold{By: "rollback shop-1", Since: tx.Now}
		return nil
	})
	y.must(err)
}

func (y *yard) freeze(request FreezeRequest) {
	y.t.Helper()
	_, err := y.Freeze(y.t.Context(), y.action(shop), request)
	y.must(err)
}

func TestAHoldOnAnyProjectOfABranchHoldsThemAll(t *testing.T) {
	for name, test := range map[string]struct {
		hold            func(*yard)
		reason, mention string
	}{
		"a freeze": {func(y *yard) { y.freeze(FreezeRequest{Reason: "incident"}) }, Frozen, "default-team/shop is frozen"},
		"a window": {func(y *yard) { y.setProject("freezeWindows: [{start: 2020-01-01, end: 2999-01-01}]") }, Frozen, "a freeze window"},
		"a pause":  {(*yard).pause, Paused, "resume shop -n default-team"},
	} {
		t.Run(name, func(t *testing.T) {
			y := newYard(t)
			main := y.repo.Resolve("main")
			y.nextDoor(func() { y.setProject() })
			y.change()
			y.enable()
			y.settle()
			y.conclude("success", "success")
			if y.nextDoor(func() { test.hold(y) }); len(y.woken) < 2 {
				t.Errorf("the hold woke only %v", y.woken)
			}
			y.settle()
			y.wantRun(resource.False, test.reason, test.mention)
			y.wantReady(1, resource.False, test.reason, test.mention)
			y.wantUntouched(main)
			if test.reason == Frozen {
				_, err := y.tryStart(resource.ReleaseRunSpec{})
				applytest.Refused(t, err, resource.ErrConflict, test.mention)
			}

			y.nextDoor(func() { y.setProject("branch: next") })
			y.settle()
			y.wantReady(2, resource.True, RunActive)
		})
	}
}

func TestASecondProjectIsNoWayRoundAnApprovalPolicy(t *testing.T) {
	y := newYard(t)
	y.change()
	y.nextDoor(func() {
		y.setProject("mode: release-gated")
		applytest.Apply(t, y.Apply, y.document(resource.KindApprovalPolicy, "runs", "kinds: [ReleaseRun]"))
	})
	_, err := y.tryStart(resource.ReleaseRunSpec{})
	applytest.Refused(t, err, resource.ErrConflict, "ApprovalPolicy default-team/runs", "project default-team/shop")
	y.nextDoor(func() {
		if result, err := y.tryStart(resource.ReleaseRunSpec{}); err != nil || result.Status != resource.Staged {
			t.Errorf("through the governed project: got %+v, %v", result, err)
		}
	})
}

func TestHoldsAreLiftedOneAtATimeAndOnlyAsSeen(t *testing.T) {
	y := newYard(t)
	look := func(want ...resource.HoldKind) (seen string) {
		t.Helper()
		project, err := resource.Get[resource.Project](t.Context(), y.Apply, y.namespace, shop)
		y.must(err)
		holds, err := y.Holds(t.Context(), project)
		y.must(err)
		if !slices.EqualFunc(holds, want, func(hold resource.ProjectHold, kind resource.HoldKind) bool { return hold.Kind == kind }) {
			t.Fatalf("got the holds %v, want %v", holds, want)
		}
		return project.HoldsVersion(y.Apply.Now())
	}
	resume := func(only resource.HoldKind, seen string) error {
		_, err := y.Resume(t.Context(), y.action(shop), ResumeRequest{Only: only, Seen: seen})
		return err
	}
	y.freeze(FreezeRequest{For: resource.Duration(time.Hour), Seen: look()})
	look(resource.HoldFreeze)
	y.elapse(time.Hour)
	y.freeze(FreezeRequest{Seen: look()})

	beforePause := look(resource.HoldFreeze)
	y.pause()
	applytest.Refused(t, resume("", beforePause), resource.ErrConflict, "has changed")
	_, err := y.Freeze(t.Context(), y.action(shop), FreezeRequest{Seen: beforePause})
	applytest.Refused(t, err, resource.ErrConflict, "has changed")
	applytest.Refused(t, resume(resource.HoldWindow, ""), resource.ErrInvalid, "freeze or pause")

	y.must(resume(resource.HoldFreeze, look(resource.HoldFreeze, resource.HoldPause)))
	look(resource.HoldPause)
	y.freeze(FreezeRequest{})
	y.must(resume(resource.HoldPause, ""))
	look(resource.HoldFreeze)
}
