package github_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

func TestGitHubsExamplePayloadsDecode(t *testing.T) {
	// What each type of event is acted on by.
	complete := map[string]func(github.Event) bool{
		"pull_request":        func(e github.Event) bool { return e.PullRequest.Head.SHA != "" && e.PullRequest.Author.Login != "" },
		"pull_request_review": func(e github.Event) bool { return e.PullRequest.Number > 0 },
		"check_suite":         func(e github.Event) bool { return e.CheckSuite.App.ID > 0 },
		"check_run":           func(e github.Event) bool { return e.CheckRun.Name != "" },
		"merge_group":         func(e github.Event) bool { return e.MergeGroup.BaseRef != "" && e.MergeGroup.BaseSHA != "" },
		"issue_comment":       func(e github.Event) bool { return e.Comment.ID > 0 && e.Comment.Body != "" && e.Sender.Login != "" },
		"installation":        func(e github.Event) bool { return e.Installation.Account.Login != "" },
		"push":                func(e github.Event) bool { return e.Ref != "" && e.After != "" },
		"status":              func(e github.Event) bool { return e.SHA != "" && e.State != "" },
		"release":             func(e github.Event) bool { return e.Release.Tag != "" },
		"deployment_status":   func(e github.Event) bool { return e.Deployment.ID > 0 && e.DeploymentStatus.State != "" },
		"repository_dispatch": func(e github.Event) bool { return e.Action != "" && e.ClientPayload != nil },
		"installation_repositories": func(e github.Event) bool {
			return append(e.RepositoriesAdded, e.RepositoriesRemoved...)[0].Repo().Owner != ""
		},
	}
	text, err := os.ReadFile(filepath.Join(testenv.Path(t, strict.Octokit), "webhooks-examples", "api.github.com", "index.json"))
	if err != nil {
		t.Fatal(err)
	}
	var webhooks []struct {
		Name     string
		Examples []json.RawMessage
	}
	if err := json.Unmarshal(text, &webhooks); err != nil {
		t.Fatal(err)
	}
	decoded := map[string]int{}
	for _, webhook := range webhooks {
		for i, example := range webhook.Examples {
			if complete[webhook.Name] == nil {
				break
			}
			decoded[webhook.Name]++
			if event, err := github.ParseEvent(webhook.Name, "id", example); err != nil || !complete[webhook.Name](event) {
				t.Errorf("%s, example %d: incomplete, or %v", webhook.Name, i, err)
			}
		}
	}
	if t.Log(decoded); len(decoded) != len(complete) {
		t.Errorf("there are examples of only %v", decoded)
	}
}
