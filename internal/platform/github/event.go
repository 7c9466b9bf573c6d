package github

import (
	"encoding/json"
	"fmt"
)

// Event is a webhook. Only the parts of its type are set. It is a hint: events are lost, doubled
// and reordered, so a job reads the current state.
type Event struct {
	// Type and Delivery come from the headers. A redelivery keeps its Delivery.
	Type     string `json:"-"`
	Delivery string `json:"-"`
	Payload  []byte `json:"-"`

	// Action is the event type of a repository_dispatch.
	Action       string       `json:"action"`
	Repository   Repository   `json:"repository"`
	Sender       Sender       `json:"sender"`
	Installation Installation `json:"installation"`

	Repositories        []Repository `json:"repositories"`
	RepositoriesAdded   []Repository `json:"repositories_added"`
	RepositoriesRemoved []Repository `json:"repositories_removed"`

	PullRequest PullRequest `json:"pull_request"`
	Changes     struct {
		// Base is set when a pull request has been given another base branch.
		Base *struct{} `json:"base"`
	} `json:"changes"`
	CheckRun   CheckRun   `json:"check_run"`
	CheckSuite CheckSuite `json:"check_suite"`
	MergeGroup MergeGroup `json:"merge_group"`
	Issue      Issue      `json:"issue"`
	Comment    Comment    `json:"comment"`

	// Ref, Before, After and Deleted describe a push.
	Ref     string `json:"ref"`
	Before  string `json:"before"`
	After   string `json:"after"`
	Deleted bool   `json:"deleted"`

	// SHA, Context and State describe a commit status.
	SHA     string `json:"sha"`
	Context string `json:"context"`
	State   string `json:"state"`

	Release struct {
		Tag        string `json:"tag_name"`
		Draft      bool   `json:"draft"`
		Prerelease bool   `json:"prerelease"`
	} `json:"release"`
	Deployment struct {
		ID          int64           `json:"id"`
		SHA         string          `json:"sha"`
		Ref         string          `json:"ref"`
		Environment string          `json:"environment"`
		Payload     json.RawMessage `json:"payload"`
	} `json:"deployment"`
	DeploymentStatus struct {
		ID          int64  `json:"id"`
		State       string `json:"state"`
		Description string `json:"description"`
	} `json:"deployment_status"`
	ClientPayload json.RawMessage `json:"client_payload"`
}

// CheckSuite is the check runs of one App on one commit.
type CheckSuite struct {
	HeadSHA      string    `json:"head_sha"`
	PullRequests PullLinks `json:"pull_requests"`
	App          struct {
		ID int64 `json:"id"`
	} `json:"app"`
}

// PullLinks are the open pull requests that a commit is the head of, less those from forks.
type PullLinks []struct {
	Number int `json:"number"`
	Base   struct {
		Repo struct {
			ID int64 `json:"id"`
		} `json:"repo"`
	} `json:"base"`
}

// In lists the numbers of those that are a repository's own, and not its upstream's or a fork's.
func (links PullLinks) In(repository Repository) []int {
	var numbers []int
	for _, link := range links {
		if link.Number > 0 && (link.Base.Repo.ID == 0 || link.Base.Repo.ID == repository.ID) {
			numbers = append(numbers, link.Number)
		}
	}
	return numbers
}

// MergeGroup is a commit that a merge queue wants checked.
type MergeGroup struct {
	HeadSHA string `json:"head_sha"`
	BaseSHA string `json:"base_sha"`
	BaseRef string `json:"base_ref"`
}

// Issue is what a comment is on.
type Issue struct {
	Number int `json:"number"`
	// PullRequest is nil for a plain issue.
	PullRequest *struct{} `json:"pull_request"`
}

// Repo names the event's repository; it is zero for an event about none.
func (e Event) Repo() Repo { return e.Repository.Repo() }

// ParseEvent decodes a webhook, and refuses one that lacks what its type is acted on by.
func ParseEvent(eventType, delivery string, payload []byte) (Event, error) {
	event := Event{Type: eventType, Delivery: delivery, Payload: payload}
	if err := json.Unmarshal(payload, &event); err != nil {
		return Event{}, fmt.Errorf("the %s payload is not GitHub's JSON: %w", eventType, err)
	}
	if missing := event.missing(); missing != "" {
		return Event{}, fmt.Errorf("the %s payload has no valid %s", eventType, missing)
	}
	return event, nil
}

func (e Event) missing() string {
	switch {
	case e.Type == "installation" || e.Type == "installation_repositories":
		if e.Installation.ID == 0 {
			return "installation"
		}
	case !e.Repo().valid():
		return "repository"
	case e.Type == "pull_request" && e.PullRequest.Number < 1:
		return "pull request"
	case e.Type == "issue_comment" && e.Issue.Number < 1:
		return "issue"
	case e.Type == "check_run" && !IsCommitID(e.CheckRun.HeadSHA),
		e.Type == "check_suite" && !IsCommitID(e.CheckSuite.HeadSHA),
		e.Type == "merge_group" && !IsCommitID(e.MergeGroup.HeadSHA):
		return "head commit"
	}
	return ""
}

// Sender is who caused an event.
type Sender struct {
	User
	ID json.Number `json:"id,omitempty"`
}
