package github

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Deployment is a request to run a commit in an environment.
type Deployment struct {
	ID          int64           `json:"id"`
	SHA         string          `json:"sha"`
	Environment string          `json:"environment"`
	Payload     json.RawMessage `json:"payload"`
	Creator     User            `json:"creator"`
}

// Field gives a text of the payload, which GitHub returns as an object or as JSON in a string.
func (d Deployment) Field(name string) string {
	payload := []byte(d.Payload)
	var quoted string
	if json.Unmarshal(payload, &quoted) == nil {
		payload = []byte(quoted)
	}
	var fields map[string]any
	_ = json.Unmarshal(payload, &fields) // Any other payload has no fields.
	text, _ := fields[name].(string)
	return text
}

// NewDeployment describes a deployment of one commit.
type NewDeployment struct {
	Commit, Environment, Description string
	Payload                          map[string]any
}

// DeploymentStatus is one word from the deployer.
type DeploymentStatus struct {
	ID          int64     `json:"id"`
	State       string    `json:"state"`
	Description string    `json:"description"`
	URL         string    `json:"log_url"`
	Time        time.Time `json:"created_at"`
}

// Succeeded reports whether the deployment is live.
func (d DeploymentStatus) Succeeded() bool { return d.State == "success" }

// Failed reports whether the deployment went wrong.
func (d DeploymentStatus) Failed() bool { return d.State == "failure" || d.State == "error" }

// Deploy creates a deployment, whatever the commit's checks say now. After an error it may exist.
func (s *Session) Deploy(ctx context.Context, wanted NewDeployment) (Deployment, error) {
	// By default GitHub would merge the default branch into the ref first.
	request := map[string]any{
		"ref": wanted.Commit, "environment": wanted.Environment, "description": wanted.Description, "payload": wanted.Payload,
		"auto_merge": false, "required_contexts": []string{},
	}
	var made Deployment
	_, err := s.call(ctx, http.MethodPost, s.path("deployments"), request, &made)
	if err == nil && made.ID == 0 {
		err = incomplete("deployment id")
	}
	if err != nil {
		return Deployment{}, fmt.Errorf("deploy %s of %s to %s: %w", wanted.Commit, s.repo, wanted.Environment, err)
	}
	return made, nil
}

// Deployment reads one deployment.
func (s *Session) Deployment(ctx context.Context, id int64) (Deployment, error) {
	var deployment Deployment
	if err := s.get(ctx, s.path("deployments/%d", id), &deployment); err != nil {
		return Deployment{}, fmt.Errorf("read deployment %d of %s: %w", id, s.repo, err)
	}
	return deployment, nil
}

// LatestDeployments lists the newest hundred deployments, newest first: of one commit, or with none given of all.
func (s *Session) LatestDeployments(ctx context.Context, commit string) ([]Deployment, error) {
	query := url.Values{"per_page": {fmt.Sprint(pageSize)}}
	if commit != "" {
		query.Set("sha", commit)
	}
	var deployments []Deployment
	if err := s.get(ctx, s.path("deployments?%s", query.Encode()), &deployments); err != nil {
		return nil, fmt.Errorf("list the deployments of %s: %w", s.repo, err)
	}
	slices.SortFunc(deployments, func(a, b Deployment) int { return cmp.Compare(b.ID, a.ID) })
	return deployments, nil
}

// DeploymentStatuses lists a deployment's statuses, oldest first.
func (s *Session) DeploymentStatuses(ctx context.Context, id int64) ([]DeploymentStatus, error) {
	statuses, err := list[DeploymentStatus](ctx, s.client, s.path("deployments/%d/statuses", id))
	if err != nil {
		return nil, fmt.Errorf("list the statuses of deployment %d of %s: %w", id, s.repo, err)
	}
	slices.SortFunc(statuses, func(a, b DeploymentStatus) int { return cmp.Compare(a.ID, b.ID) })
	return statuses, nil
}

// WasDeployed reports whether a commit's latest deployment to an environment succeeded, even if
// another has replaced it since. The App needs deployments: read.
func (s *Session) WasDeployed(ctx context.Context, commit, environment string) (bool, error) {
	reader, err := s.reading(ctx, "deployments")
	if err != nil {
		return false, err
	}
	deployments, err := reader.LatestDeployments(ctx, commit)
	i := slices.IndexFunc(deployments, func(d Deployment) bool { return strings.EqualFold(d.Environment, environment) })
	if i < 0 {
		return false, err
	}
	statuses, err := reader.DeploymentStatuses(ctx, deployments[i].ID)
	statuses = slices.DeleteFunc(statuses, func(status DeploymentStatus) bool { return status.State == "inactive" })
	return len(statuses) > 0 && statuses[len(statuses)-1].Succeeded(), err
}
