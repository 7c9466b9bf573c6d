package predict

import (
	"fmt"
	"slices"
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
	changed, _ := tree.Changed(r.Before, r.After) // The note is a courtesy.
	changed = slices.DeleteFunc(changed, func(name string) bool {
		isAside := strings.Contains("/"+name, "/.") || strings.Contains("/"+name, "/node_modules/")
		return isAside || !manifest.HasExtension(name) || !r.After.IsFile(name)
	})
	if len(changed) == 0 {
		return nil
	}
	const format = "Changed, but with no effect on any environment that is checked: %s."
	return []string{fmt.Sprintf(format, report.SomeOf(changed))}
}
