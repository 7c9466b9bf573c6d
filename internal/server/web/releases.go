package web

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	// releasesSearched bounds how many releases are read to find a page of targets.
	releasesSearched = 20_000
)

// target is a name in the ledger. Active is nil if none of its releases is.
type target struct {
	Namespace, Name string
	Active          *resource.Release
}

func showTargets(ctx context.Context, v *visit) (reply, error) {
	if !v.mayList(resource.KindRelease, "") {
		return page("targets", "Releases", listing[target]{Barred: resource.KindRelease}), nil
	}
	targets, err := v.targets(ctx)
	if err != nil {
		return reply{}, err
	}
	for i, row := range targets.Rows {
		active, err := visible[resource.Release](ctx, v, row.Namespace, resource.ActiveOf(row.Name))
		if err != nil {
			return reply{}, err
		}
		if len(active) > 0 {
			targets.Rows[i].Active = active[0]
		}
	}
	return page("targets", "Releases", targets), nil
}

// targets reads releases until they name a page of targets, since one target may have thousands.
func (v *visit) targets(ctx context.Context) (targets listing[target], err error) {
	query := resource.Query{Kind: resource.KindRelease, Limit: resource.MaxPageSize, Continue: v.param("continue")}
	seen := map[target]bool{}
	for range releasesSearched / query.Limit {
		found, err := v.view.List(ctx, query)
		if err != nil {
			return targets, err
		}
		for _, object := range found.Items {
			release := object.(*resource.Release)
			if row := (target{Namespace: release.Metadata.Namespace, Name: release.Config.TargetName}); !seen[row] {
				seen[row], targets.Rows = true, append(targets.Rows, row)
			}
		}
		if query.Continue = found.Continue; query.Continue == "" || len(targets.Rows) >= resource.DefaultPageSize {
			break
		}
	}
	targets.Next = v.nextPage(query.Continue)
	return targets, nil
}
