package tracks

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// date returns the day from which a release ages, and false if its image does not say.
func (l *listing) date(ctx context.Context, r release) (Day, bool, error) {
	if l.scheme == CalVer {
		return r.version.date(), true, nil
	}
	digest, err := l.digest(ctx, r.tag)
	if err != nil {
		return 0, false, err
	}
	created, err := readOnce(l, l.created, digest, func() (time.Time, error) { return l.registry.Created(ctx, digest) })
	return DayOf(created.In(l.zone)), !created.IsZero(), err
}

// readAges reads ahead, side by side, the ages of those of some releases that are above a digest.
func (l *listing) readAges(ctx context.Context, batch []release, current string) {
	// Each failure is remembered, and met again by whoever needs that answer.
	_ = l.readDigests(ctx, tagsOf(batch))
	var above []release
	for _, r := range batch {
		if digest := l.digests[r.tag]; digest == current || digest == "" {
			break
		}
		above = append(above, r)
	}
	var reads sync.WaitGroup
	for _, r := range above {
		reads.Go(func() { _, _, _ = l.date(ctx, r) })
	}
	reads.Wait()
}

// due returns the first day on which a track may have a release.
func (l *listing) due(ctx context.Context, r release, track Track) (Day, error) {
	date, dated, err := l.date(ctx, r)
	switch {
	case err != nil:
		return 0, err
	case dated:
		return date + Day(track.Days), nil
	case track.Days == 0:
		return l.today, nil
	}
	return 0, fmt.Errorf("cannot tell the age of %s:%s, whose image has no real creation time; "+
		"build it with the annotation org.opencontainers.image.created, or taint it to pass it over", l.registry, r.tag)
}

// dueUnlessTainted is due for a release that has no taint marker of its own, and so may need an age.
func (l *listing) dueUnlessTainted(ctx context.Context, r release, track Track) (due Day, tainted bool, err error) {
	if tainted, err = l.taintedByName(ctx, r.tag); tainted || err != nil {
		return 0, tainted, err
	}
	due, err = l.due(ctx, r, track)
	return due, false, err
}
