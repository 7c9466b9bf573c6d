// Package doctor tries out a server's configuration against the services that it names, and says
// how to mend what does not work. It changes nothing.
package doctor

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/platform/slack"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

const (
	// probeTimeout bounds the trial of one repository or registry.
	probeTimeout = 2 * time.Minute
	probesAtOnce = 8

	configuration topic = "configuration"
	workers       topic = "workers"
)

// Doctor has the clients that the server would have.
type Doctor struct {
	Config *config.Config
	// Invalid is what config.Load has against Config.
	Invalid    error
	Database   store.Options
	Registries *oci.Client
	Slack      *slack.Client
	Broker     func(*github.App) *broker.Broker
	// Unconfined says what a worker is left free to do.
	Unconfined func() ([]string, error)
	// WebhookPath is where the server takes deliveries.
	WebhookPath string
	// Clusters and Images are tried besides those that the configuration and the database name.
	Clusters, Images []string
}

// Unreadable is the report on a configuration from which nothing can be tried.
func Unreadable(err error) Report { return newReport(refusals(err), nil) }

// Run makes every check that the failure of another has not made pointless.
func (d Doctor) Run(ctx context.Context) Report {
	databaseFinding, used := d.checkDatabase(ctx)
	findings := slices.Concat(d.checkConfiguration(), []Finding{databaseFinding}, d.checkWorkers(),
		d.checkGitHub(ctx, used), d.checkRegistries(ctx, used), []Finding{d.checkSlack(ctx)})
	return newReport(findings, secretsOf(d.Config))
}

func (d Doctor) checkConfiguration() []Finding {
	findings := []Finding{configuration.ok("serve accepts it")}
	if d.Invalid != nil {
		findings = refusals(d.Invalid)
	}
	if d.Config.AdminToken == "" {
		findings = append(findings, configuration.warn("there is no administrator, so nobody can make the first roles").
			mend("set SIGNALBOX_ADMIN_TOKEN to the output of `openssl rand -hex 32`"))
	}
	if d.Config.GitHub.Enabled() && d.Config.PublicURL == "" {
		findings = append(findings, configuration.warn("publicURL is empty, so check runs link to no page").
			mend("set publicURL to the address at which people reach this server"))
	}
	if address, err := url.Parse(d.Config.PublicURL); err == nil && address.Host != "" && address.Path != "" {
		findings = append(findings, configuration.warn("publicURL has a path, "+
			"but the pages link to each other from the root of the host").
			mend("give the server a host of its own, and set publicURL to that"))
	}
	return findings
}

func (d Doctor) checkWorkers() (findings []Finding) {
	if !d.Config.GitHub.Enabled() {
		return nil
	}
	gaps, err := d.Unconfined()
	if err != nil {
		return []Finding{workers.failWith(err, "let the server's user run signalbox's own program, with memory to spare")}
	}
	for _, gap := range gaps {
		findings = append(findings, workers.warn("%s", gap).
			mend("run the server on a Linux that has it, under a container runtime that allows it; see docs/security.md"))
	}
	if len(gaps) == 0 {
		return []Finding{workers.ok("Landlock and seccomp confine them")}
	}
	return findings
}

// refusals gives each problem of a configuration, which has a line to itself, a finding.
func refusals(err error) (findings []Finding) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		findings = append(findings, configuration.failWith(errors.New(line),
			"correct the file, variable or flag; docs/configuration.md lists every setting"))
	}
	return findings
}

func secretsOf(c *config.Config) []string {
	secrets := append(c.GitHub.WebhookSecrets(), string(c.Database), string(c.AdminToken), string(c.GitHub.PrivateKey),
		string(c.GitHub.ClientSecret), string(c.Slack.WebhookURL), string(c.Slack.Token))
	for _, login := range c.Registries.Logins {
		secrets = append(secrets, string(login.Password))
	}
	return secrets
}

// probeEach tries several things at once, and returns the results in their order.
func probeEach[Item, Result any](ctx context.Context, items []Item, probe func(context.Context, Item) Result) []Result {
	results := make([]Result, len(items))
	var group errgroup.Group
	group.SetLimit(probesAtOnce)
	for i, item := range items {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, probeTimeout)
			defer cancel()
			results[i] = probe(ctx, item)
			return nil
		})
	}
	_ = group.Wait() // No probe returns an error.
	return results
}
