package policyvalidation

import (
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/settings"
)

// declarations are the files that can give a repository an environment.
const declarations = "**/{*.yaml,*.yml,*.json,*.jsonnet,*.libsonnet,Kustomization}"

// basisOf says what in the base branch a result rests on: some reads, or all of it.
func basisOf(result predict.Result, change predict.Change) (_ tree.Reads, all bool) {
	// Other settings, or a new environment, can bring more of the change into play.
	reads := append(tree.Reads{
		{Aspect: tree.ReadContent, Path: settings.File}, {Aspect: tree.ReadGlob, Path: declarations},
	}, result.Reads...)
	if len(result.Clusters) > 0 || len(result.Environments) > 0 {
		return reads, len(result.Environments) == 0 || leavesAFileUnread(change, reads)
	}
	// Most repositories deploy nothing, and most of their pushes cannot make them start.
	names, err := change.Tip.Glob(declarations)
	for _, name := range names {
		reads = append(reads, tree.Read{Aspect: tree.ReadContent, Path: name})
	}
	return reads, err != nil
}

// leavesAFileUnread reports whether the change has a file that any push could put to use.
func leavesAFileUnread(change predict.Change, reads tree.Reads) bool {
	read := map[string]bool{}
	for _, name := range reads.Files() {
		read[name] = true
	}
	changed, err := tree.Changed(change.Base, change.Head)
	return err != nil || slices.ContainsFunc(changed, func(name string) bool { return !read[name] })
}
