package resource

import (
	"cmp"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// The deployment options that signalbox reads itself.
const (
	OptionEnvironment = "environment"
	OptionRevision    = "deployment_revision_name"
)

// The ways to roll back.
const (
	MethodDeployment  = "deployment"
	MethodPullRequest = "pullRequest"
	// MethodManual waits for someone to deploy the release and activate it.
	MethodManual = "manual"
)

// RollbackMethod says how to roll back: through a GitHub deployment, unless PullRequest is set.
type RollbackMethod struct {
	// Method, if set, is deployment, pullRequest or manual. A rollback that cannot go that way is refused.
	Method string `json:"method,omitempty"`
	// DeploymentOptions may name the environment and the deployment_revision_name. The rest goes into the payload.
	DeploymentOptions map[string]any `json:"deploymentOptions,omitempty"`
	PullRequest       *PinRestore    `json:"pullRequest,omitempty"`
	// Timeout is how long the rollback is followed: by default 1h, or 24h for a pull request.
	Timeout Duration `json:"timeout,omitempty"`
}

// PinRestore is a pull request that restores a release's pins.
type PinRestore struct {
	// Repository holds the pins; by default it is that of the release's git revision.
	Repository string `json:"repository,omitempty"`
	// Branch is by default the project's, or else the repository's default branch.
	Branch string `json:"branch,omitempty"`
	// Paths are the files with the pins, as patterns like prod-*/live/release.yaml.
	Paths []string `json:"paths"`
	// Fields, such as image.tag, are the pins, where the files themselves leave that unclear.
	Fields []string `json:"fields,omitempty"`
}

func (m RollbackMethod) validate(problems *Problems, field string) {
	if m.Timeout != 0 {
		problems.wait(field+".timeout", m.Timeout)
	}
	for _, option := range []string{OptionEnvironment, OptionRevision} {
		if _, set := m.DeploymentOptions[option]; set && m.Option(option) == "" {
			problems.Addf(field+".deploymentOptions."+option, "must be a name")
		}
	}
	pull := m.PullRequest
	m.validateChoice(problems, field)
	if pull == nil {
		return
	}
	if len(m.DeploymentOptions) > 0 {
		problems.Addf(field+".pullRequest", "set it or deploymentOptions, not both")
	}
	if pull.Repository != "" {
		problems.Repository(field+".pullRequest.repository", pull.Repository)
	}
	if pull.Branch != "" {
		problems.branch(field+".pullRequest.branch", pull.Branch)
	}
	if len(pull.Paths) == 0 {
		const advice = "name the files that hold the pins, such as prod-1/live/release.yaml"
		problems.Addf(field+".pullRequest.paths", "is required; %s", advice)
	}
	problems.shortList(field+".pullRequest.paths", pull.Paths)
	problems.shortList(field+".pullRequest.fields", pull.Fields)
	for _, pattern := range pull.Paths {
		if !doublestar.ValidatePattern(pattern) {
			problems.Addf(field+".pullRequest.paths", "%q is not a pattern; close its brackets", pattern)
		}
	}
}

func (m RollbackMethod) validateChoice(problems *Problems, field string) {
	if m.Method == "" {
		return
	}
	problems.OneOf(field+".method", m.Method, MethodDeployment, MethodPullRequest, MethodManual)
	switch {
	case m.Method == MethodPullRequest && m.PullRequest == nil:
		problems.Addf(field+".pullRequest.paths", "is required for a pull request; name the files that hold the pins")
	case m.Method != MethodPullRequest && m.PullRequest != nil:
		problems.Addf(field+".pullRequest", "is for the method %s; choose that, or leave it out", MethodPullRequest)
	case m.Method == MethodManual && len(m.DeploymentOptions) > 0:
		problems.Addf(field+".deploymentOptions", "is for the method %s; choose that, or leave it out", MethodDeployment)
	}
}

// Option gives a deployment option that is text.
func (m RollbackMethod) Option(name string) string {
	text, _ := m.DeploymentOptions[name].(string)
	return text
}

// TimeoutOrDefault is how long the rollback is followed.
func (m RollbackMethod) TimeoutOrDefault() Duration {
	if m.PullRequest != nil {
		return cmp.Or(m.Timeout, Duration(day))
	}
	return cmp.Or(m.Timeout, Duration(time.Hour))
}

func (m RollbackMethod) repositories() []string {
	if m.PullRequest == nil {
		return nil
	}
	return []string{m.PullRequest.Repository}
}
