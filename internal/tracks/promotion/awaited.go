package promotion

import (
	"context"
	"errors"
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

// findImage looks for the release that the promotion was started for, whose image may be on its way.
func (a *attempt) findImage(ctx context.Context, scheme tracks.Scheme) (err error) {
	tags := scheme.TagsOf(a.promotion.Spec.Version)
	if len(tags) == 0 {
		return nil
	}
	for _, tag := range tags {
		if a.awaited, err = a.repository.Digest(ctx, tag); !errors.Is(err, oci.ErrNotFound) {
			return err
		}
	}
	return fmt.Errorf("%s:%s: %w; push it within %s of its release, or promote %s afterwards",
		a.repository, tags[0], errNoImage, resource.Duration(maxImageWait), tracks.Latest)
}

// noteMissedRelease warns if the release that started the promotion has not reached latest.
func (a *attempt) noteMissedRelease(ctx context.Context) error {
	if a.awaited == "" {
		return nil
	}
	digest, err := a.repository.Digest(ctx, tracks.Latest)
	if err != nil && !errors.Is(err, oci.ErrNotFound) {
		return err
	}
	if digest != a.awaited {
		const causes = "the track is held, or the release is tainted, not the newest, or not yet old enough"
		warning := fmt.Sprintf("%s is not on %s: %s", tracks.Latest, a.promotion.Spec.Version, causes)
		a.promotion.Status.Warnings = appendNew(a.promotion.Status.Warnings, []string{warning})
	}
	return nil
}
