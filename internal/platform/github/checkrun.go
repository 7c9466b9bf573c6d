package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// CheckRun is a check run as GitHub lists it.
type CheckRun struct {
	ID         int64  `json:"id"`
	Name       string `json:"name"`
	HeadSHA    string `json:"head_sha"`
	ExternalID string `json:"external_id"`
	// Status is "completed" once there is a Conclusion.
	Status       string    `json:"status"`
	Conclusion   string    `json:"conclusion"`
	URL          string    `json:"html_url"`
	PullRequests PullLinks `json:"pull_requests"`
	App          struct {
		ID int64 `json:"id"`
	} `json:"app"`
	Suite struct {
		ID int64 `json:"id"`
	} `json:"check_suite"`
}

// NewCheckRun describes a check that has begun.
type NewCheckRun struct {
	Name       string `json:"name"`
	HeadSHA    string `json:"head_sha"`
	ExternalID string `json:"external_id,omitempty"`
	DetailsURL string `json:"details_url,omitempty"`
}

// CheckOutput is what a concluded check run shows.
type CheckOutput struct {
	Title       string       `json:"title"`
	Summary     string       `json:"summary"`
	Text        string       `json:"text,omitempty"`
	Annotations []Annotation `json:"annotations,omitempty"`
}

// Annotation marks a line of a file.
type Annotation struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
	// Level is "notice", "warning" or "failure".
	Level   string `json:"annotation_level"`
	Title   string `json:"title,omitempty"`
	Message string `json:"message"`
}

// StartCheckRun creates a check run in progress and returns its id. After an error it may exist.
func (s *Session) StartCheckRun(ctx context.Context, run NewCheckRun) (int64, error) {
	request := struct {
		NewCheckRun
		Status    string `json:"status"`
		StartedAt string `json:"started_at"`
	}{run, "in_progress", time.Now().UTC().Format(time.RFC3339)}
	var created CheckRun
	_, err := s.call(ctx, http.MethodPost, s.path("check-runs"), request, &created)
	if err == nil && created.ID == 0 {
		err = incomplete("check run id")
	}
	if err != nil {
		return 0, fmt.Errorf("start %s on %s: %w", run.Name, s.repo, err)
	}
	return created.ID, nil
}

// ConcludeCheckRun completes a check run. GitHub appends annotations, so a call that has some
// is not retried here: after an error, see whether it took effect.
func (s *Session) ConcludeCheckRun(ctx context.Context, id int64, conclusion string, output CheckOutput) error {
	if len(output.Annotations) == 0 {
		ctx = repeatable(ctx)
	}
	request := map[string]any{
		"status": "completed", "conclusion": conclusion, "output": output,
		"completed_at": time.Now().UTC().Format(time.RFC3339),
	}
	if _, err := s.call(ctx, http.MethodPatch, s.path("check-runs/%d", id), request, nil); err != nil {
		return fmt.Errorf("conclude check run %d on %s: %w", id, s.repo, err)
	}
	return nil
}

// CheckRuns lists every run on a commit, of any App, earlier tries included. An empty name means all checks.
func (s *Session) CheckRuns(ctx context.Context, commit, name string) ([]CheckRun, error) {
	query := url.Values{"filter": {"all"}}
	if name != "" {
		query.Set("check_name", name)
	}
	type page struct {
		Runs []CheckRun `json:"check_runs"`
	}
	path := s.path("commits/%s/check-runs?%s", escapePath(commit), query.Encode())
	runs, err := listIn(ctx, s.client, path, func(p page) []CheckRun { return p.Runs })
	if err != nil {
		return nil, fmt.Errorf("list the check runs of %s@%s: %w", s.repo, commit, err)
	}
	return runs, nil
}
