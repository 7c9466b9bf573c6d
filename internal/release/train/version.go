package train

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	// claimRefs holds a ref for every version ever claimed. Unlike a tag it starts no workflow, and
	// unlike our database it is not lost with a server or rewound with a backup.
	claimRefs    = "signalbox/versions/"
	buildsPerDay = 99
	claimTries   = 5
)

// claim gives the run its version.
func (s *submitter) claim(ctx context.Context) error {
	for range claimTries {
		version, err := s.tryClaim(ctx)
		if err != nil {
			return err
		}
		if version != "" {
			return s.done(ctx, resource.VersionClaimed, version, func(_ *apply.Tx, run *resource.ReleaseRun) error {
				run.Status.Version = version
				return nil
			})
		}
	}
	return &wait{message: "other runs keep claiming the next version first", again: shortPoll}
}

// tryClaim returns nothing if someone else was quicker.
func (s *submitter) tryClaim(ctx context.Context) (string, error) {
	session, err := s.writer(ctx)
	if err != nil {
		return "", err
	}
	project, commit := s.project(), s.run.Status.Commit
	claims, err := session.Refs(ctx, claimRefs+project.Prefix())
	if err != nil {
		return "", err
	}
	for version, claimed := range claims {
		if claimed == commit {
			return version, nil
		}
	}
	tags, err := session.Refs(ctx, "tags/"+project.Prefix())
	if err != nil {
		return "", err
	}
	version, err := nextVersion(s.run, slices.Collect(maps.Keys(tags)), slices.Collect(maps.Keys(claims)), s.Apply.Now())
	if err != nil {
		return "", err
	}
	if holder, err := session.CreateRef(ctx, claimRefs+project.Prefix()+version, commit); holder != commit {
		return "", err
	}
	return version, nil
}

// nextVersion is above every version that was tagged or claimed. Names in other forms are ignored.
func nextVersion(run *resource.ReleaseRun, tagged, claimed []string, now time.Time) (string, error) {
	if project := &run.Status.Project; project.VersionScheme == resource.CalVer {
		return nextCalVer(slices.Concat(tagged, claimed), now.In(project.Location()))
	}
	return nextSemVer(tagged, claimed, bumpOf(run)), nil
}

func nextCalVer(taken []string, today time.Time) (string, error) {
	day, last := today.Format("06.01.02-"), uint64(0)
	for _, version := range taken {
		if digits, sameDay := strings.CutPrefix(version, day); sameDay && len(digits) <= 2 {
			build, _ := strconv.ParseUint(digits, 10, 8)
			last = max(last, build)
		}
	}
	if last >= buildsPerDay {
		return "", endf(VersionsExhausted, "a day has only %d versions; release again tomorrow", buildsPerDay)
	}
	return fmt.Sprint(day, last+1), nil
}

// nextSemVer bumps the last release, so that three failed tries at a major version do not make it three majors.
func nextSemVer(tagged, claimed []string, bump string) string {
	last := highest(tagged)
	next := last.IncPatch()
	if bump == resource.BumpMajor {
		next = last.IncMajor()
	} else if bump == resource.BumpMinor || last.String() == "0.0.0" {
		next = last.IncMinor()
	}
	if spent := highest(claimed); !spent.LessThan(&next) {
		next = spent.IncPatch()
	}
	return next.String()
}

func highest(versions []string) *semver.Version {
	top := semver.New(0, 0, 0, "", "")
	for _, text := range versions {
		version, err := semver.StrictNewVersion(text)
		if err != nil || version.Prerelease() != "" {
			continue
		}
		canBeRaised := max(version.Major(), version.Minor(), version.Patch()) < math.MaxUint64
		if canBeRaised && version.GreaterThan(top) {
			top = version
		}
	}
	return top
}

func bumpOf(run *resource.ReleaseRun) string {
	if run.Spec.Bump != "" {
		return run.Spec.Bump
	}
	return largestBump(func(bump string) bool {
		return slices.ContainsFunc(run.Status.Changes, func(change resource.Change) bool { return change.Bump == bump })
	})
}

func bumpOfLabels(labels []string) string {
	return largestBump(func(bump string) bool {
		return slices.ContainsFunc(labels, func(label string) bool { return strings.EqualFold(label, "semver:"+bump) })
	})
}

// largestBump is empty for a patch.
func largestBump(wanted func(bump string) bool) string {
	for _, bump := range []string{resource.BumpMajor, resource.BumpMinor} {
		if wanted(bump) {
			return bump
		}
	}
	return ""
}
