package github

import (
	"context"
	"fmt"
	"net/url"
	"strings"
)

// WorkflowRun is one run of a GitHub Actions workflow.
type WorkflowRun struct {
	ID                        int64
	Workflow                  int64  `json:"workflow_id"`
	Suite                     int64  `json:"check_suite_id"`
	Branch                    string `json:"head_branch"`
	Event, Status, Conclusion string
	// Path may have a repository before it and a ref after it.
	Path        string
	WorkflowURL string `json:"workflow_url"`
}

// State says where the run stands.
func (r WorkflowRun) State() CheckState { return stateOfRun(r.Status, r.Conclusion) }

// IsRequired reports whether a ruleset started the run, from the workflow file at a path. A pull
// request can add a file of that path to its own repository, but that is not run as a required workflow.
func (r WorkflowRun) IsRequired(path string) bool {
	file, _, _ := strings.Cut(r.Path, "@")
	return strings.Contains(r.WorkflowURL, "/actions/required_workflows/") && strings.HasSuffix("/"+file, "/"+path)
}

// WorkflowRuns lists the runs on a commit. The App needs actions: read.
func (s *Session) WorkflowRuns(ctx context.Context, commit string) (runs []WorkflowRun, err error) {
	type page struct {
		Runs []WorkflowRun `json:"workflow_runs"`
	}
	reader, err := s.reading(ctx, "actions")
	if err == nil {
		path := s.path("actions/runs?head_sha=%s", url.QueryEscape(commit))
		runs, err = listIn(ctx, reader.client, path, func(p page) []WorkflowRun { return p.Runs })
	}
	if err != nil {
		return nil, fmt.Errorf("list the workflow runs of %s@%.12s: %w", s.repo, commit, err)
	}
	return runs, nil
}
