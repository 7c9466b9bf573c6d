package predict

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// notesOnIdleFiles explains a change that edits YAML and yet touches no environment: its author may
// expect a manifest that no kustomization lists, or values that nothing names, to have been checked.
func (r *run) notesOnIdleFiles() []string {
	if r.Before == nil {
		return nil
	}
	var changed []string
	_ = r.After.Unrecorded().Walk(".", func(name string, entry tree.Entry) error { // The note is a courtesy.
		if strings.HasPrefix(entry.Name, ".") || entry.Name == "node_modules" {
			return fs.SkipDir
		}
		content := tree.Reads{{Aspect: tree.ReadContent, Path: name}}
		if entry.Kind == tree.Regular && manifest.HasExtension(name) && r.After.Digest(content) != r.Before.Digest(content) {
			changed = append(changed, name)
		}
		return nil
	})
	if len(changed) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Changed, but with no effect on any environment that is checked: %s.", report.SomeOf(changed))}
}
