package policyvalidation

import (
	"context"
	"encoding/json"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/images"
)

// registries looks up only what the operator allows a repository. The caller closes the session.
func (c Check) registries(ctx context.Context, repo github.Repo) *images.Session {
	options := c.Images
	options.Allowed = func(cluster string) images.Allowance {
		entries := c.Settings.For(broker.ClusterOf(c.Settings, repo, cluster)).AllowedRegistries
		return images.AllowanceOf(entries, repo.Owner, repo.Name, predict.AppOf(repo.Name))
	}
	return images.NewSession(ctx, options)
}

func encodeWaits(waits []images.Wait) string {
	if len(waits) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(waits) // They hold only text.
	return string(encoded)
}

// HasCome implements runner.Awaiting.
func (c Check) HasCome(ctx context.Context, repo github.Repo, awaits string) bool {
	var waits []images.Wait
	if json.Unmarshal([]byte(awaits), &waits) != nil {
		return false
	}
	session := c.registries(ctx, repo)
	defer session.Close()
	return images.AnyOver(ctx, session, waits)
}
