package doctor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/text/sorted"
)

const (
	policies topic = "policies"
	// maxSearched spares the hourly requests that a running server shares. Each costs about five.
	maxSearched = 100
)

// clusters finds and reads policies as the server's checks do.
type clusters struct {
	app
	broker   *broker.Broker
	settings config.PolicyValidation
}

// general is what holds for a cluster that the configuration does not name.
func (c clusters) general() layout.Cluster {
	return config.PolicyValidation{ClusterSettings: c.settings.ClusterSettings}.For("")
}

func (d Doctor) checkPolicies(ctx context.Context, a app, accounts []github.Installation) (findings []Finding) {
	c := clusters{a, d.Broker(a.client), d.Config.PolicyValidation}
	// The empty name is the default cluster, or else the one place that all clusters share.
	configured := slices.Collect(maps.Keys(c.settings.Clusters))
	names := sorted.Distinct(configured, d.Clusters, []string{c.settings.DefaultCluster})
	var tried []broker.Location
	for _, name := range names {
		locations, finding := c.locate(name, accounts)
		tried = append(tried, locations...)
		findings = slices.Concat(findings, finding, excuseOtherAccounts(probeEach(ctx, locations, c.read)))
	}
	found, trouble := c.search(ctx, accounts, tried)
	findings = slices.Concat(findings, probeEach(ctx, found, c.read), trouble)
	if len(findings) == 0 {
		general := c.general()
		return []Finding{policies.fail("no repository of the App's fits %s and has %s on %s, so every check would fail",
			general.RepoURL, general.Path, general.Revision).
			mend("give the App each cluster's repository at %s, or correct policyValidation.repoURL and path, "+
				"or set policyValidation.noPolicies", a.InstallURL())}
	}
	return findings
}

// locate returns where each account would have a cluster's policies, or else a finding on why nowhere.
func (c clusters) locate(name string, accounts []github.Installation) (locations []broker.Location, why []Finding) {
	settings := c.settings.For(name)
	if settings.NoPolicies {
		return nil, []Finding{policies.skip("noPolicies is set for %s", describe(name))}
	}
	// Only a search can tell which repositories or clusters these stand for.
	paths := settings.RepoURL + settings.Path + strings.Join(settings.ValuesFiles, "")
	if strings.Contains(settings.RepoURL, "{repo}") || name == "" && strings.Contains(paths, "{cluster}") {
		return nil, nil
	}
	for _, account := range accounts {
		location, err := c.broker.Locate(github.Repo{Owner: account.Account.Login}, name)
		if err != nil {
			return nil, []Finding{policies.failWith(err, "correct policyValidation.repoURL")}
		}
		if !among(locations, location) {
			locations = append(locations, location)
		}
	}
	return locations, nil
}

func among(locations []broker.Location, one broker.Location) bool {
	return slices.ContainsFunc(locations, func(other broker.Location) bool {
		return other.Name == one.Name && other.Repo.Key() == one.Repo.Key()
	})
}

// excuseOtherAccounts lowers a missing repository to a warning once one account has the cluster,
// since the others need not deploy to it.
func excuseOtherAccounts(findings []Finding) []Finding {
	if slices.ContainsFunc(findings, func(f Finding) bool { return f.Status == OK }) {
		for i := range findings {
			if findings[i].absent {
				findings[i].Status = Warn
			}
		}
	}
	return findings
}

func describe(cluster string) string {
	if cluster == "" {
		return "every unnamed cluster"
	}
	return "cluster " + cluster
}

func (c clusters) read(ctx context.Context, location broker.Location) Finding {
	name := describe(location.Name)
	loaded, err := c.broker.Load(ctx, location.Repo, location.Name)
	switch {
	case err == nil:
		return policies.ok("%s: %s on %s of %s is readable (objects: %d)",
			name, location.Path, location.Revision, location.Repo, loaded.Count())
	case github.Temporary(err):
		return policies.unanswered(err)
	case errors.Is(err, github.ErrNotInstalled) && loaded.Source.Commit == "":
		return c.notInstalled(policies, name, location.Repo)
	case github.Status(err) == http.StatusUnprocessableEntity:
		return policies.fail("%s: the App may not read %s", name, location.Repo).
			mend("grant contents: read at %s/permissions, and accept it on the installation", c.settingsURL())
	case github.IsNotFound(err) && loaded.Source.Commit == "":
		return policies.fail("%s: %s has no branch, tag or commit %s", name, location.Repo, location.Revision).
			mend("correct policyValidation.revision")
	case errors.Is(err, fs.ErrNotExist):
		return policies.failWith(err, "add what is missing to the repository")
	}
	return policies.fail("%s: %v", name, err).
		mend("mend the files; in a clone, `signalbox eval` with --policies %s says more", location.Path)
}

// search finds the clusters that nobody has named, in the repositories whose names fit.
func (c clusters) search(
	ctx context.Context, accounts []github.Installation, tried []broker.Location,
) (found []broker.Location, trouble []Finding) {
	var candidates []github.Repo
	for _, account := range accounts {
		repositories, err := c.client.Repositories(ctx, account.ID)
		if err != nil {
			trouble = append(trouble, policies.unanswered(err))
		}
		for _, repository := range repositories {
			if c.broker.MayHold(repository.Repo(), c.general().Revision) {
				candidates = append(candidates, repository.Repo())
			}
		}
	}
	if len(candidates) > maxSearched {
		trouble = append(trouble, policies.warn("only %d of the %d repositories whose names fit were searched",
			maxSearched, len(candidates)).
			mend("name your clusters under policyValidation.clusters, or with --cluster"))
		candidates = candidates[:maxSearched]
	}
	type outcome struct {
		locations []broker.Location
		err       error
	}
	for _, searched := range probeEach(ctx, candidates, func(ctx context.Context, repo github.Repo) outcome {
		locations, err := c.heldIn(ctx, repo)
		return outcome{locations, err}
	}) {
		if searched.err != nil && !github.IsNotFound(searched.err) {
			trouble = append(trouble, policies.failWith(searched.err, "try again, or name your clusters with --cluster"))
		}
		wasTried := func(location broker.Location) bool { return among(tried, location) }
		found = append(found, slices.DeleteFunc(searched.locations, wasTried)...)
	}
	return found, trouble
}

func (c clusters) heldIn(ctx context.Context, repo github.Repo) (held []broker.Location, err error) {
	session, err := c.client.Open(ctx, repo, github.Permissions{"contents": github.Read})
	if err != nil {
		return nil, err
	}
	defer session.Close(ctx)
	commit, err := session.Resolve(ctx, c.general().Revision)
	if err != nil {
		return nil, err
	}
	files, err := session.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	locations, err := c.broker.LocationsIn(repo, files)
	for _, location := range locations {
		there, statErr := location.In(files)
		// With a default cluster, no environment is left without a name.
		if err = cmp.Or(err, statErr); there && (location.Name != "" || c.settings.DefaultCluster == "") {
			held = append(held, location)
		}
	}
	return held, err
}
