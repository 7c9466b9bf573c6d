package predict

import (
	"context"
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/predict/trace"
)

// Checker is all the work on a repository's content. A Validator does it in this process, and a
// worker.Checker has one do it in another, under limits.
type Checker interface {
	Check(ctx context.Context, request Request) Result
	ComparePolicies(ctx context.Context, request Request, old LoadPolicies) Result
	ReadPolicies(ctx context.Context, place bundle.Place, scope render.Scope) (bundle.Bundle, error)
	EditPolicies(ctx context.Context, change Change, place bundle.Place, sources render.Sources) (PolicyEdit, error)
	Explain(ctx context.Context, change Change, result Result) Result
}

// ReadPolicies returns the policies at a place in the scope's files.
func (v Validator) ReadPolicies(ctx context.Context, place bundle.Place, scope render.Scope) (bundle.Bundle, error) {
	return place.Read(ctx, v.Runner, scope)
}

// PolicyEdit is what a change does to one cluster's policies.
type PolicyEdit struct {
	// Changed says that the new policies may judge differently.
	Changed       bool
	Before, After bundle.Bundle
	// Invalid says why the cluster could not hold the new policies. It may quote their files.
	Invalid *finding.Finding
	Reads   tree.Reads
	Notes   []string
}

// EditPolicies reads the policies at a place before and after a change, and compiles them as the cluster would.
func (v Validator) EditPolicies(
	ctx context.Context, change Change, place bundle.Place, sources render.Sources,
) (edit PolicyEdit, err error) {
	merge, err := change.Merge()
	if err != nil {
		return edit, err
	}
	load := func(files *tree.Tree) (bundle.Bundle, error) {
		policies, err := v.ReadPolicies(ctx, place, render.Scope{Files: files, Sources: sources})
		if err == nil {
			_, err = v.Judges.Judge(ctx, place.KubeVersion, policies)
		}
		return policies, err
	}
	head, recorder := merge.After.Record()
	edit.After, err = load(head)
	if edit.Reads = recorder.Reads(); merge.After.Digest(edit.Reads) == merge.Before.Digest(edit.Reads) {
		return PolicyEdit{Reads: edit.Reads}, nil
	}
	if err != nil {
		invalid := finding.Trouble(finding.StageBundle, err)
		edit.Invalid = new(invalid.At(trace.New(merge.After.ReadFile).Mentioned(invalid.Message)))
	}
	if edit.Before, err = load(merge.Before); err != nil {
		const note = "The base commit has no usable policies, so the new ones were compared with none: %v"
		edit.Before, edit.Notes = bundle.Bundle{}, []string{fmt.Sprintf(note, err)}
	}
	edit.Changed = edit.Invalid != nil || !edit.After.JudgesLike(edit.Before)
	return edit, nil
}

// Explain is Merge.Explain for a result that was put together from several pieces of work on a change.
func (Validator) Explain(_ context.Context, change Change, result Result) Result {
	merge, err := change.Merge()
	if err != nil {
		return Result{Report: report.Unevaluated("repository", finding.StageLayout, err)}
	}
	// A conflict shows when its file is read.
	merge.After.Digest(result.Reads)
	merge.Explain(&result.Report)
	return result
}
