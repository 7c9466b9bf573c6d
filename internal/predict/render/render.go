// Package render is the contract of the engines that turn a repository's files into objects.
// Whatever runs a repository's templates is a Job, so that it can run in a process that may be
// killed. The engines, which are slow to link, are in the packages below.
package render

import (
	"context"
	"encoding/json"
	"fmt"

	kjson "sigs.k8s.io/json"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// Scope is all that a job may consult besides its request. A job depends on nothing else, so its
// result is reused while what it consulted stays the same.
type Scope struct {
	Files *tree.Tree
	// Sources fetches what lies outside Files. Without it, nothing does.
	Sources Sources
	// ServedAPIs lists the cluster's API versions and kinds. It may have to wait for the cluster's
	// policies, so a job calls it only if it must. Without it, the engine's defaults apply.
	ServedAPIs func(ctx context.Context) ([]string, error)
	// Program names the templates that the job runs, where other jobs may run the same. Once they
	// have gone past a limit for several jobs and ended for none, the rest are not tried.
	Program string
}

// APIs returns what ServedAPIs does, or nothing.
func (s Scope) APIs(ctx context.Context) ([]string, error) {
	if s.ServedAPIs == nil {
		return nil, nil
	}
	return s.ServedAPIs(ctx)
}

// Runner runs jobs, whose requests and results are JSON. It is safe for concurrent use.
// The reads that a job makes are recorded on its scope's tree, even if it fails.
type Runner interface {
	Run(ctx context.Context, job string, scope Scope, request []byte) ([]byte, error)
}

// Job names a kind of work with its request and result, both of which must survive JSON.
// Whole numbers in them arrive as int64. Of an error, only the text is sure to arrive.
type Job[Request, Result any] string

// Run has runner do the job. The result is the caller's to change.
func (j Job[Request, Result]) Run(ctx context.Context, runner Runner, scope Scope, request Request) (Result, error) {
	var result Result
	encoded, err := json.Marshal(request)
	if err != nil {
		return result, fmt.Errorf("encode the %s request: %w", string(j), err)
	}
	if named, ok := any(request).(interface{ program() string }); ok {
		scope.Program = named.program()
	}
	if encoded, err = runner.Run(ctx, string(j), scope, encoded); err != nil {
		return result, err
	}
	err = kjson.UnmarshalCaseSensitivePreserveInts(encoded, &result)
	return result, err
}

// Engine returns the engine that does the job by calling do.
func (j Job[Request, Result]) Engine(do func(context.Context, Scope, Request) (Result, error)) Engine {
	return Engine{job: string(j), do: func(ctx context.Context, scope Scope, encoded []byte) ([]byte, error) {
		var request Request
		if err := kjson.UnmarshalCaseSensitivePreserveInts(encoded, &request); err != nil {
			return nil, fmt.Errorf("decode the %s request: %w", string(j), err)
		}
		result, err := do(ctx, scope, request)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	}}
}

// Engine does one kind of job.
type Engine struct {
	job string
	do  func(context.Context, Scope, []byte) ([]byte, error)
}

// Engines is the Runner that works in this process, with no limit on time or memory.
type Engines []Engine

// Run implements Runner.
func (e Engines) Run(ctx context.Context, job string, scope Scope, request []byte) ([]byte, error) {
	for _, engine := range e {
		if engine.job == job {
			return engine.do(ctx, scope, request)
		}
	}
	return nil, fmt.Errorf("this build of signalbox has no %s engine", job)
}

// Output is what a render makes.
type Output struct {
	// Objects name the file of the scope's tree that each came from, where there is one.
	Objects  []manifest.Object `json:"objects"`
	Warnings []finding.Finding `json:"warnings,omitempty"`
	// Notes are worth a reader's while but are no cause for concern, such as what a range came to.
	Notes []string `json:"notes,omitempty"`
	// Record is set where a Helm request has asked for it.
	Record *Record `json:"record,omitempty"`
	// Lookups are those that a chart made, and Failure is as HelmRequest.Explains says.
	Lookups []Lookup `json:"lookups,omitempty"`
	Failure string   `json:"failure,omitempty"`
}

// Warning says where the deployer's output might differ from ours, or what was left out.
// The rule is a short, stable name for the cause, such as "lookup".
func Warning(rule, message string) finding.Finding {
	return finding.Finding{Result: finding.Warn, Policy: finding.StageRender, Rule: rule, Message: message}
}

// Failure is a Warning that the deployer would not render at all, unless it is set up otherwise than by default.
func Failure(rule string, cause error) finding.Finding {
	return finding.Finding{Result: finding.Error, Policy: finding.StageRender, Rule: rule, Message: cause.Error()}
}

// Undecided is a Warning about what only a live cluster could settle, which --strict does not let pass.
func Undecided(rule, message string) finding.Finding {
	return finding.Finding{Result: finding.Undecided, Policy: finding.StageRender, Rule: rule, Message: message}
}
