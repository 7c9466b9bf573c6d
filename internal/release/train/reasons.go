package train

import "github.com/signalbox-dev/signalbox/internal/resource"

// The reasons of a policy's Ready. Those that a run can end with mean the same there.
const (
	Disabled          = "Disabled"
	NotReleaseGated   = "NotReleaseGated"
	Forbidden         = "Forbidden"
	Frozen            = "Frozen"
	Paused            = "Paused"
	RunActive         = "RunActive"
	AwaitingApproval  = "AwaitingApproval"
	GitHubUnavailable = "GitHubUnavailable"
	MergeQueue        = "MergeQueue"
	UnsupportedRule   = "UnsupportedRule"
	FindingCulprit    = "FindingCulprit"
	NoOpenChanges     = "NoOpenChanges"
	ChangesNotGreen   = "ChangesNotGreen"
	AttemptsExhausted = "AttemptsExhausted"
	RunRefused        = "RunRefused"
)

// The reasons of a run's Succeeded while it works.
const (
	Starting         = "Starting"
	Merging          = "Merging"
	WaitingForChecks = "WaitingForChecks"
	ClaimingVersion  = "ClaimingVersion"
	Publishing       = "Publishing"
	Landing          = resource.RunLanding
	Tagging          = "Tagging"
)

// The other reasons that a run ends with.
const (
	Released          = "Released"
	Cancelled         = "Cancelled"
	ApprovalBypassed  = "ApprovalBypassed"
	ProjectChanged    = "ProjectChanged"
	NothingToRelease  = "NothingToRelease"
	Conflict          = "Conflict"
	ChangePushed      = "ChangePushed"
	ChangeWithdrawn   = "ChangeWithdrawn"
	ScratchMoved      = "ScratchMoved"
	ChecksFailed      = "ChecksFailed"
	ChecksSkipped     = "ChecksSkipped"
	BranchMoved       = "BranchMoved"
	BranchProtected   = "BranchProtected"
	VersionsExhausted = "VersionsExhausted"
	TagTaken          = "TagTaken"
	PublishFailed     = "PublishFailed"
	TimedOut          = "TimedOut"
	GitHubRefused     = "GitHubRefused"
)
