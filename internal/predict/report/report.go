// Package report is the one exit of a check: its findings as data, and every way to show them.
package report

import (
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// Verdict sums up an environment or a report. The zero value blocks.
type Verdict string

// The verdicts, from worst to mildest.
const (
	Error   Verdict = "error"
	Deny    Verdict = "deny"
	Warn    Verdict = "warn"
	Pass    Verdict = "pass"
	Skipped Verdict = "skipped"
)

// Report is the outcome of `check`, `eval` or a check run. Its JSON is a public interface.
type Report struct {
	Verdict      Verdict       `json:"verdict"`
	App          string        `json:"app,omitempty"`
	Environments []Environment `json:"environments"`
	// Sources names the policies that were applied.
	Sources []PolicySource `json:"policySources,omitempty"`
	// Notes say what was left out and why, such as a cloud target or a removed environment.
	Notes []string `json:"notes,omitempty"`
	// Impact is set where the change is to the policies. Findings are then compared with those
	// under the old policies, and the verdict is about what is new.
	Impact *Impact `json:"impact,omitempty"`
}

// Impact counts environments by what a change of policies does to them.
type Impact struct {
	Environments int `json:"environments"`
	// StartRefused have a denial that is new, whether or not they had others.
	StartRefused int `json:"startRefused"`
	StopRefused  int `json:"stopRefused"`
	StillRefused int `json:"stillRefused"`
	NewlyWarned  int `json:"newlyWarned"`
	Unevaluated  int `json:"unevaluated"`
	// Withheld are counted but not listed, because they are in other repositories.
	Withheld int `json:"withheld,omitempty"`
	// DetailsURL serves the withheld environments to those who may read them.
	DetailsURL string `json:"detailsURL,omitempty"`
	// Advisory is set where no cluster that the change would harm is one that blocks.
	Advisory bool `json:"advisory,omitempty"`
}

// PolicySource says where a cluster's policies were read.
type PolicySource struct {
	Cluster  string `json:"cluster,omitempty"`
	RepoURL  string `json:"repoURL,omitempty"`
	Path     string `json:"path,omitempty"`
	Revision string `json:"revision,omitempty"`
	Commit   string `json:"commit,omitempty"`
}

// Environment is one rendered unit and what the cluster would say to it.
type Environment struct {
	Name    string  `json:"name"`
	Cluster string  `json:"cluster,omitempty"`
	Verdict Verdict `json:"verdict"`
	// BaseVerdict is that on the environment without the change, where it exists there and was judged.
	BaseVerdict Verdict `json:"baseVerdict,omitempty"`
	// Advisory is set where the operator has said that this cluster does not block.
	Advisory bool `json:"advisory,omitempty"`
	// Removed is set where the change deletes the environment.
	Removed   bool                 `json:"removed,omitempty"`
	Resources []admission.Resource `json:"resources"`
	Findings  []finding.Finding    `json:"findings"`
	// Sync is the stages in which the deployer would send the change, in order.
	Sync []admission.StageResult `json:"sync,omitempty"`
	// Fixed holds the base commit's findings that the change has cured.
	Fixed []finding.Finding `json:"fixed,omitempty"`
	// Changes are the rendered objects that differ from the base commit's.
	Changes []ObjectChange `json:"changes,omitempty"`
}

// Action is what a change does to a rendered object.
type Action string

// The actions on a rendered object.
const (
	Added    Action = "added"
	Modified Action = "modified"
	Deleted  Action = "deleted"
	// Moved is an object that another environment of the cluster has from now on.
	Moved Action = "moved"
)

// ObjectChange is the difference in one rendered object, with Secret values masked.
type ObjectChange struct {
	Action    Action `json:"action"`
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	// To is the environment that an object has moved to.
	To string `json:"to,omitempty"`
	// Images are those of its containers that come or change.
	Images []ImageChange `json:"images,omitempty"`
	// Fields are the paths of the first of its other fields that change.
	Fields []string `json:"fields,omitempty"`
	Diff   string   `json:"diff,omitempty"`

	before, after map[string]any
}

// ImageChange is a container's image before and after. Old is empty for a new container.
type ImageChange struct {
	Old string `json:"old,omitempty"`
	New string `json:"new"`
}
