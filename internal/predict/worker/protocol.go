// Package worker parses, renders and judges in warm child processes that are confined, hold no
// credentials and are stopped when they use too much time or memory. A worker reads files and sources
// only by asking its parent, which answers for the tasks in hand alone.
package worker

import "github.com/signalbox-dev/signalbox/internal/predict/worker/watchdog"

// The tasks of a worker. One that checks puts its renders and cases to its parent under the same names.
const (
	taskGreet   = "greet"
	taskRender  = "render"
	taskJudge   = "judge"
	taskCheck   = "check"
	taskCompare = "compare-policies"
	taskRead    = "read-policies"
	taskEdit    = "edit-policies"
	taskExplain = "explain"
)

// What a task may ask or tell whoever gave it.
const (
	tellReads      = "reads"
	askSource      = "source"
	askAPIs        = "apis"
	askObjects     = "objects"
	askClusterFor  = "source-for-cluster"
	askRevision    = "revision"
	askAppConfig   = "app-config"
	askRegistries  = "registries"
	askSettings    = "settings"
	askPolicies    = "policies"
	askOldPolicies = "old-policies"
)

// order is the value of a task's call.
type order[Argument any] struct {
	Limits watchdog.Limits
	// Lasting says that the worker is a server's, and so runs for long.
	Lasting  bool
	Argument Argument
}
