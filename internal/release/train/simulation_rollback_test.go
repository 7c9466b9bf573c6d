package train

import (
	"fmt"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

// badChanges says what a schedule's rollback has left on the branch.
type badChanges struct {
	paused bool
	// onBranch holds until the revert lands or someone resumes, and throughout if it did when the running job began too.
	onBranch, throughout bool
	// revert is what the rollback's pull request, if it has one, writes to pins.yaml.
	revert string
}

// releaseByHandIfPaused is someone who goes on releasing after a rollback.
func (s *simulation) releaseByHandIfPaused() {
	if !s.bad.paused {
		return
	}
	if _, err := s.tryStart(resource.ReleaseRunSpec{}); err != nil && !resource.IsRefusal(err) {
		s.violated("%v", err)
	}
}

// rollBackOrResume rolls back, by a deployment or a pull request, or ends the pause of the last rollback.
func (s *simulation) rollBackOrResume() (err error) {
	if s.bad.paused {
		s.bad = badChanges{}
		_, err = s.Resume(s.t.Context(), s.action(shop), ResumeRequest{Only: resource.HoldPause})
		return err
	}
	s.bad = badChanges{paused: true, onBranch: true}
	number := 0
	if s.chance(60) {
		s.bad.revert = fmt.Sprint(s.random.Uint64())
		number = s.repo.OpenPull(githubtest.PullOptions{Files: githubtest.Files{"pins.yaml": s.bad.revert}}).Number
	}
	s.rollBack(s.repo.FullName(), number)
	return nil
}

// checkRolledBack wants nothing to land on top of a rolled-back release without its revert.
func (s *simulation) checkRolledBack(commit string, heads []string) {
	// The revert may have been pushed to since, so it is known by its file.
	isRevert := func(head string) bool {
		content, _ := s.repo.File(head, "pins.yaml")
		return content != "" && content == s.bad.revert
	}
	switch {
	case slices.ContainsFunc(heads, isRevert):
		s.seen["revert landed"]++
		s.bad.onBranch, s.bad.throughout = false, false
	case s.bad.throughout:
		s.violated("%s ships the changes of a rolled-back release again", commit)
	}
}
