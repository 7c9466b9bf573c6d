package ledger

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

// Tainting asks for the images of a bad release to be kept from all tracks.
type Tainting struct {
	// Good, which may be nil, is the release that stays. The images that it shares with Bad are spared.
	Bad, Good *resource.Release
	By        resource.Subject
	// Cause is the Rollback or the Release that takes the reports.
	Cause  resource.Ref
	Reason string
}

// Taint creates a Promotion for each bad image in each TrackSet of its repository, and returns a report on each.
func Taint(ctx context.Context, tx *apply.Tx, t Tainting) (reports []resource.TaintReport, err error) {
	planned, err := t.plan(ctx, tx)
	for _, one := range planned {
		if one.report.Tainted == resource.Unknown {
			input := apply.Input{Subject: resource.System(component), Source: apply.SourceServer, Object: one.promotion}
			result, err := tx.Apply(ctx, input)
			if err != nil {
				return nil, err
			}
			one.report.Promotion = result.Name
		}
		reports = append(reports, one.report)
	}
	return reports, err
}

// Preview returns the reports that Taint would start with.
func (t Tainting) Preview(ctx context.Context, reader authz.Reader) (reports []resource.TaintReport, err error) {
	planned, err := t.plan(ctx, reader)
	for _, one := range planned {
		reports = append(reports, one.report)
	}
	return reports, err
}

type plannedTaint struct {
	promotion *resource.Promotion
	report    resource.TaintReport
}

func (t Tainting) plan(ctx context.Context, reader authz.Reader) (planned []plannedTaint, err error) {
	sets, err := resource.List[resource.TrackSet](ctx, reader, resource.Query{})
	for _, set := range sets {
		bad, good := imagesIn(set, t.Bad), imagesIn(set, t.Good)
		for _, name := range slices.Sorted(maps.Keys(bad)) {
			image := bad[name]
			report := resource.TaintReport{
				Namespace: set.Metadata.Namespace, TrackSet: set.Metadata.Name, Image: image.String(), Tainted: resource.Unknown,
			}
			switch err := t.review(ctx, reader, sets, image.Repository); {
			case image.String() == good[name].String() || image.Digest != "" && image.Digest == good[name].Digest:
				report.Tainted, report.Message = resource.False, t.Good.Metadata.Name+" has it too"
			case errors.Is(err, resource.ErrForbidden):
				report.Tainted, report.Message = resource.False, err.Error()
			case err != nil:
				return nil, err
			}
			promotion := &resource.Promotion{Header: resource.Named(set.Metadata.Namespace, ""), Spec: resource.PromotionSpec{
				TrackSetRef: resource.LocalRef{Name: set.Metadata.Name}, Reason: escape.Cut(t.Reason, resource.MaxReason),
				Taint: &resource.Taint{Image: image, Spare: good[name], Cause: t.Cause},
			}}
			planned = append(planned, plannedTaint{promotion, report})
		}
	}
	return planned, err
}

// review keeps a made-up release from tainting another team's images. It takes a grant to use the
// registry repository, unless the release's own namespace has a TrackSet of it.
func (t Tainting) review(ctx context.Context, reader authz.Reader, sets []*resource.TrackSet, repository string) error {
	namespace := t.Bad.Metadata.Namespace
	if slices.ContainsFunc(sets, func(set *resource.TrackSet) bool {
		return set.Metadata.Namespace == namespace && set.Registry() == repository
	}) {
		return nil
	}
	err := authz.Review(ctx, reader, t.Bad.Metadata.Author, authz.UseRegistry(namespace, repository))
	if errors.Is(err, resource.ErrForbidden) {
		err = authz.Review(ctx, reader, t.By, authz.UseRegistry(namespace, repository))
	}
	return err
}

// imagesIn returns a release's images in a TrackSet's repository, by their revisions' names. A release
// that names none, such as the train's, has the image that bears its version, if the set follows its releases.
func imagesIn(set *resource.TrackSet, release *resource.Release) map[string]resource.Image {
	if release == nil {
		return nil
	}
	named, byVersion := map[string]resource.Image{}, map[string]resource.Image{}
	for _, revision := range release.Config.Revisions {
		followed := revision.Repository() != "" && strings.EqualFold(revision.Repository(), set.Spec.GitHub.Repository)
		if revision.IsImage() && revision.Image().Repository == set.Registry() {
			named[revision.Name] = revision.Image()
		} else if followed && len(revision.Tags()) > 0 {
			byVersion[revision.Name] = resource.Image{Repository: set.Registry(), Tags: revision.Tags()}
		}
	}
	if len(named) > 0 {
		return named
	}
	return byVersion
}
