package train

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// keptRuns is how many of a project's automatic runs are kept once they have ended.
const keptRuns = 100

// prune removes the oldest automatic runs of a project. A manual run stays, since applying its
// document again would then start it again.
func (t *Train) prune(ctx context.Context, tx *apply.Tx, namespace, project string) error {
	prunable := resource.Query{Namespace: namespace, Terms: []string{resource.PrunableOf(project)}}
	runs, err := resource.List[resource.ReleaseRun](ctx, tx, prunable)
	slices.SortFunc(runs, func(a, b *resource.ReleaseRun) int {
		return b.Metadata.CreationTimestamp.Compare(a.Metadata.CreationTimestamp)
	})
	for _, old := range runs[min(t.keptRuns, len(runs)):] {
		deletion := apply.Deletion{Subject: resource.System(component), Source: apply.SourceServer, Ref: resource.RefOf(old)}
		if _, err := tx.Delete(ctx, deletion); err != nil {
			return err
		}
	}
	return err
}
