package runner

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// Check judges a change. The runner does all the talking to GitHub about it.
type Check interface {
	// Name is the check run's, and what /retest calls it.
	Name() string
	// Run may be called again for the same change. That happens after a temporary error from GitHub,
	// returned or in the change's Trouble. Any other error is reported as could-not-evaluate.
	Run(ctx context.Context, change *Change) (Result, error)
}

// Selective is a check that only some changes get.
type Selective interface {
	Check
	// Applies is asked first; if it says no, nothing is posted.
	Applies(ctx context.Context, change *Change) (bool, error)
}

// Change is a commit that is meant for a branch.
type Change struct {
	Repo github.Repo
	// Pull is 0 for a merge queue's or the release train's commit.
	Pull   int
	Commit string
	// Change has the files, which can be read until the check returns.
	predict.Change
	// Session can read the repository for as long.
	Session *github.Session
	// Trouble has what Session and the files have met. A check notes that of its own sessions there too.
	Trouble *github.Trouble
	// DetailsURL is the run's page, if the server has a public address.
	DetailsURL string
}

// Result is what a check found.
type Result struct {
	Report report.Report `json:"report"`
	// Withheld holds findings about other repositories, by "owner/name". They are stored, never posted.
	Withheld map[string]report.Report `json:"withheld,omitempty"`
	// Reads are what the report rests on. A push that changes them on the branch has the change judged again.
	Reads tree.Reads `json:"-"`
	// RestsOnAll has any push do so. That goes without saying for a skipped result that names no reads.
	RestsOnAll bool `json:"-"`
	// Awaits, if set, is given back to an Awaiting check at each sweep.
	Awaits string `json:"-"`

	basis basis
}
