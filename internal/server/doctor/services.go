package doctor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/platform/slack"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/sorted"
)

const (
	database topic = "database"
	registry topic = "registry"
	notices  topic = "slack"
)

// usage is what the stored resources rely on.
type usage struct {
	// projects are GitHub repositories, and images are registry repositories.
	projects, images []string
	// train says that some project is release-gated.
	train bool
}

func (u *usage) read(ctx context.Context, reader resource.Reader) error {
	projects, projectsErr := resource.List[resource.Project](ctx, reader, resource.Query{})
	for _, project := range projects {
		u.projects = append(u.projects, project.Spec.Repository)
		u.train = u.train || project.Spec.Mode == resource.ModeReleaseGated
	}
	sets, setsErr := resource.List[resource.TrackSet](ctx, reader, resource.Query{})
	for _, set := range sets {
		u.images = append(u.images, set.Spec.Repository)
	}
	return errors.Join(projectsErr, setsErr)
}

func (d Doctor) checkDatabase(ctx context.Context) (Finding, usage) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	name := "PostgreSQL"
	if d.Database.URL == "" {
		name = "SQLite in " + d.Database.DataDir
	}
	var used usage
	condition, err := store.Examine(ctx, d.Database, func(s *store.Store) error {
		return used.read(ctx, store.ResourcesIn(s))
	})
	switch {
	case err != nil:
		return database.failWith(err, "check that this is signalbox's database, or restore a backup"), used
	case condition.New:
		return database.ok("%s is new; the server fills it at its first start", name), used
	case condition.Pending > 0:
		return database.warn("%s is from an older signalbox; the next start migrates it for good", name).
			mend("run `signalbox backup` first"), used
	}
	return database.ok("%s has the current schema", name), used
}

func (d Doctor) checkRegistries(ctx context.Context, used usage) []Finding {
	images := sorted.Distinct(used.images, d.Images)
	findings := probeEach(ctx, images, d.checkRegistry)
	for _, host := range slices.Sorted(maps.Keys(d.Config.Registries.Logins)) {
		if !slices.ContainsFunc(images, func(image string) bool { return hostOf(image) == resource.RegistryHost(host) }) {
			findings = append(findings, registry.skip("no TrackSet uses the login for %s; try it with --registry %[1]s/PATH",
				host))
		}
	}
	if len(findings) == 0 {
		return []Finding{registry.skip("no TrackSet names one; try one with --registry HOST/PATH")}
	}
	return findings
}

func hostOf(image string) string {
	if host, _, _ := strings.Cut(image, "/"); strings.ContainsAny(host, ".:") || host == "localhost" {
		return resource.RegistryHost(host)
	}
	return resource.DockerHub
}

func (d Doctor) checkRegistry(ctx context.Context, image string) Finding {
	switch err := d.Registries.Probe(ctx, image, true); {
	case err == nil:
		return registry.ok("%s can be listed and written", image)
	case oci.Temporary(err):
		return registry.fail("%v", err).
			mend("check the host's name and that this machine reaches it; one without TLS goes in registries.plainHTTP")
	case errors.Is(err, oci.ErrNotFound):
		return registry.failWith(err, "check its name")
	default:
		return registry.fail("%v", err).mend("put an account that may push to it in registries.logins")
	}
}

func (d Doctor) checkSlack(ctx context.Context) Finding {
	if !d.Slack.Enabled() {
		return notices.skip("neither slack.token nor slack.webhookURL is set, so there are no notices")
	}
	credential, remedy := "webhook", "make a new incoming webhook in Slack, and put its address in slack.webhookURL"
	if d.Config.Slack.Token != "" {
		credential, remedy = "token", "put a bot token with the chat:write scope in slack.token"
	}
	err := d.Slack.Probe(ctx)
	if err == nil {
		return notices.ok("Slack accepts the %s; nothing was posted", credential)
	}
	if failure, is := errors.AsType[*slack.Error](err); is && failure.Temporary {
		remedy = "check that this machine reaches Slack, and try again"
	}
	return notices.fail("%v", err).mend("%s", remedy)
}
