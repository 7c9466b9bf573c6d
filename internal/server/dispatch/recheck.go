package dispatch

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Rechecker returns the handler of Recheck dispatches. rerun checks a pull request again, or all open ones for 0.
func Rechecker(senders []string, rerun func(ctx context.Context, repo github.Repo, pull int) error) Handler {
	return func(ctx context.Context, request Request) error {
		if !request.From(senders) {
			return resource.Forbiddenf("%s is not among the server's dispatch.recheckSenders", request.Sender)
		}
		// A Number takes the text that `gh api -f` sends, too.
		var payload struct {
			PullRequest json.Number `json:"pullRequest"`
		}
		if err := request.Decode(&payload); err != nil {
			return err
		}
		pull, err := strconv.Atoi(payload.PullRequest.String())
		if payload.PullRequest != "" && (err != nil || pull < 1) {
			return resource.Invalidf("client_payload: pullRequest is not a pull request's number")
		}
		return rerun(ctx, request.Repo, pull)
	}
}
