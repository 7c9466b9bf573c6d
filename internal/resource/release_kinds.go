package resource

// The names of the release kinds.
const (
	KindProject        = "Project"
	KindReleasePolicy  = "ReleasePolicy"
	KindReleaseRun     = "ReleaseRun"
	KindRelease        = "Release"
	KindRollback       = "Rollback"
	KindRollbackPolicy = "RollbackPolicy"
)

// The actions of the release kinds.
const (
	// VerbFreeze stops all of a project's releases.
	VerbFreeze = "freeze"
	// VerbResume lifts a freeze, and the pause that follows a rollback.
	VerbResume = "resume"
	// VerbRetry restores a policy's attempts.
	VerbRetry = "retry"
	// VerbCancel ends a run or a rollback.
	VerbCancel = "cancel"
	// VerbActivate makes a release the active one of its target.
	VerbActivate = "activate"
	// VerbHealth says whether a release is healthy.
	VerbHealth = "health"
)

// Succeeded is the condition of a run or a rollback: Unknown while it works, then True or False for good.
const Succeeded = "Succeeded"

// Unfinished is the index term of the runs and rollbacks that still have work to do.
const Unfinished = "unfinished"

func releaseKinds() []Kind {
	return []Kind{
		{
			Plural: "projects", Description: "A repository's branch, and how it is released.",
			New: func() Object { return &Project{} }, Verbs: []string{VerbFreeze, VerbResume},
		},
		{
			Plural: "releasepolicies", Description: "Starts a project's releases when every open change is green.",
			New: func() Object { return &ReleasePolicy{} }, Verbs: []string{VerbRetry}, Reconciled: true,
			Immutable: []string{"spec.projectRef", "spec.serviceAccountName"},
		},
		{
			Plural: "releaseruns", Description: "One intent to release, and how it went.",
			New: func() Object { return &ReleaseRun{} }, Verbs: []string{VerbCancel},
			Immutable: []string{"spec"}, Narrowing: []string{"spec.changes"},
		},
		{
			Plural: "releases", Description: "What was released.",
			New: func() Object { return &Release{} }, Verbs: []string{VerbActivate, VerbHealth, VerbReject},
			Immutable: []string{"config"},
		},
		{
			Plural: "rollbacks", Description: "Takes a target back to an earlier release.",
			New: func() Object { return &Rollback{} }, Verbs: []string{VerbCancel}, Immutable: []string{"spec"},
		},
		{
			Plural: "rollbackpolicies", Description: "Rolls a target back when its active release turns unhealthy.",
			New: func() Object { return &RollbackPolicy{} }, Reconciled: true, Immutable: []string{"spec.targetName"},
		},
	}
}

// OfTarget is the index term of a target's projects, releases, rollbacks and rollback policies.
func OfTarget(target string) string { return "target:" + target }

// OfProject is the index term of a project's policies and runs.
func OfProject(namespace, project string) string {
	return RefersTo(Ref{Kind: KindProject, Namespace: namespace, Name: project})
}
