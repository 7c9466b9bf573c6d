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

	// cause is the Rollback or the Release that takes the reports.
	cause  resource.Ref
	reason string
}

// TaintRolledBack taints the images that a rollback leaves, and notes that in its status.
func TaintRolledBack(ctx context.Context, tx *apply.Tx, rollback *resource.Rollback) error {
	tainting, err := taintingOfRollback(ctx, tx, rollback)
	if err == nil {
		rollback.Status.Taints, err = tainting.start(ctx, tx, nil)
	}
	return err
}

// taintingOfRollback has no Bad if that release has been deleted.
func taintingOfRollback(ctx context.Context, tx *apply.Tx, rollback *resource.Rollback) (t Tainting, err error) {
	namespace, from := rollback.Metadata.Namespace, rollback.Status.FromReleaseRef.Name
	reason := from + " was rolled back: " + rollback.Spec.Reason
	t = Tainting{By: rollback.Status.Actor, cause: resource.RefOf(rollback), reason: reason}
	if t.Bad, err = resource.Find[resource.Release](ctx, tx, namespace, from); err == nil {
		t.Good, err = resource.Find[resource.Release](ctx, tx, namespace, rollback.Spec.ToReleaseRef.Name)
	}
	return t, err
}

// start creates a Promotion for each bad image in each TrackSet of its repository, and returns a report on
// each. It passes over an image that some earlier reports show as done, since its taint may have been lifted.
func (t Tainting) start(
	ctx context.Context, tx *apply.Tx, earlier []resource.TaintReport,
) ([]resource.TaintReport, error) {
	planned, err := t.plan(ctx, tx)
	reports := slices.Clone(earlier)
	for _, one := range planned {
		isDone := func(r resource.TaintReport) bool { return r.Image == one.report.Image && r.Tainted != resource.False }
		if slices.ContainsFunc(earlier, isDone) {
			continue
		}
		if one.promotion != nil {
			input := apply.Input{Subject: resource.System(component), Source: apply.SourceServer, Object: one.promotion}
			result, err := tx.Apply(ctx, input)
			if err != nil {
				return nil, err
			}
			one.report.Promotion = result.Name
		}
		reports = append(slices.DeleteFunc(reports, one.report.IsAboutSame), one.report)
	}
	return reports, err
}

// Preview returns the reports that a rollback would start with.
func (t Tainting) Preview(ctx context.Context, reader authz.Reader) (reports []resource.TaintReport, err error) {
	planned, err := t.plan(ctx, reader)
	for _, one := range planned {
		reports = append(reports, one.report)
	}
	return reports, err
}

type plannedTaint struct {
	// promotion is nil if the report says why there is none.
	promotion *resource.Promotion
	report    resource.TaintReport
}

func (t Tainting) plan(ctx context.Context, reader authz.Reader) (planned []plannedTaint, err error) {
	sets, err := resource.List[resource.TrackSet](ctx, reader, resource.Query{})
	for _, set := range sets {
		bad, good := imagesIn(set, t.Bad), imagesIn(set, t.Good)
		for _, name := range slices.Sorted(maps.Keys(bad)) {
			switch err := t.review(ctx, reader, sets, set.Registry()); {
			case errors.Is(err, resource.ErrForbidden):
				// Whoever may not use the repository learns neither its name nor whose it is.
				const why = "its TrackSet is in another namespace, so that takes the verb use on its Registry"
				report := resource.TaintReport{Image: "the revision " + name, Tainted: resource.False, Message: why}
				planned = append(planned, plannedTaint{report: report})
			case err != nil:
				return nil, err
			default:
				planned = append(planned, t.planIn(set, bad[name], good[name]))
			}
		}
	}
	return planned, err
}

func (t Tainting) planIn(set *resource.TrackSet, bad, good resource.Image) plannedTaint {
	report := resource.TaintReport{
		Namespace: set.Metadata.Namespace, TrackSet: set.Metadata.Name, Image: bad.String(), Tainted: resource.Unknown,
	}
	if bad.String() == good.String() || bad.Digest != "" && bad.Digest == good.Digest {
		report.Tainted, report.Message = resource.False, t.Good.Metadata.Name+" has it too"
		return plannedTaint{report: report}
	}
	promotion := &resource.Promotion{Header: resource.Named(set.Metadata.Namespace, ""), Spec: resource.PromotionSpec{
		TrackSetRef: resource.LocalRef{Name: set.Metadata.Name}, Reason: escape.Cut(t.reason, resource.MaxReason),
		Taint: &resource.Taint{Image: bad, Spare: good, Cause: t.cause},
	}}
	return plannedTaint{promotion, report}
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
	if errors.Is(err, resource.ErrForbidden) && t.By.Kind != "" {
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
