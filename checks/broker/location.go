package broker

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/text/sorted"
)

// ErrSource marks a request for which the configuration names no repository on our GitHub.
var ErrSource = errors.New("no usable policy source")

const (
	clusterPlaceholder = "{cluster}"
	mapCluster         = "map it to one in .signalbox.yaml"
	unnamedCluster     = "the environment names no cluster; " + mapCluster + ", or set policyValidation.defaultCluster"
)

// Location is a cluster's settings with their placeholders filled in.
type Location struct {
	layout.Cluster
	Repo github.Repo
	// Private is set where each repository holds the policies for its own environments.
	Private bool
}

// Follows reports whether the policies are read from this branch or tag, in full or short.
// HEAD is taken to follow any, since the default branch can change.
func (l Location) Follows(ref string) bool {
	short := func(ref string) string {
		return strings.TrimPrefix(strings.TrimPrefix(ref, "refs/heads/"), "refs/tags/")
	}
	return short(l.Revision) == short(ref) || l.Revision == "HEAD"
}

// Place says how the policies are read from a commit of the repository.
func (l Location) Place() bundle.Place {
	return bundle.Place{Path: l.Path, KubeVersion: l.KubeVersion, ValuesFiles: l.ValuesFiles}
}

// In reports whether a commit has anything at the policies' path.
func (l Location) In(files *tree.Tree) (bool, error) {
	_, err := files.Stat(l.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// ClusterOf returns the cluster of a repository's environment. One that names none is on the default
// cluster, or else on the cluster that the repository is named after, or else on "".
func ClusterOf(settings config.PolicyValidation, checked github.Repo, named string) string {
	return cmp.Or(named, settings.DefaultCluster, namesake(settings, checked))
}

// namesake returns the cluster whose policies a repository would hold by its name, or "".
func namesake(settings config.PolicyValidation, repo github.Repo) string {
	general, _ := github.ParseRepo(filler(repo, anyCluster)(qualify(settings.For(anyCluster).RepoURL)))
	return clusterIn(repo.Key(), general.Key())
}

func filler(checked github.Repo, cluster string) func(string) string {
	return strings.NewReplacer("{owner}", checked.Owner, "{repo}", checked.Name, clusterPlaceholder, cluster).Replace
}

// Locate says where the policies are that judge a repository's environments on a cluster.
// The repository's name matters only where the configuration has {repo}.
func (b *Broker) Locate(checked github.Repo, cluster string) (Location, error) {
	settings := b.settings.For(ClusterOf(b.settings, checked, cluster))
	paths := settings.RepoURL + settings.Path + strings.Join(settings.ValuesFiles, "")
	byCluster, private := strings.Contains(paths, clusterPlaceholder), strings.Contains(settings.RepoURL, "{repo}")
	switch {
	case byCluster && settings.Name == "":
		return unusable(unnamedCluster)
	case byCluster && !bundle.IsClusterName(settings.Name):
		return unusable("the cluster's name %q is not a DNS label; "+mapCluster, settings.Name)
	case private && checked.Name == "":
		return unusable("this cluster's policies are in the repository being checked; name them with --policies")
	}
	fill := filler(checked, settings.Name)
	address := fill(qualify(settings.RepoURL))
	repo, err := github.ParseRepo(address)
	// github.com is understood everywhere, so that one configuration serves behind a proxy too.
	if err != nil || !b.github.Hosts(address) && !onGitHubCom(address) {
		return unusable("%s is not a repository on %s; correct policyValidation.repoURL", address, b.github.WebURL())
	}
	if !strings.Contains(address, ":") {
		address = b.github.WebURL() + "/" + repo.String() + ".git"
	}
	location := Location{Cluster: settings, Repo: repo, Private: private}
	location.RepoURL, location.Path, location.ValuesFiles = address, treePath(fill(settings.Path)), nil
	for _, name := range settings.ValuesFiles {
		location.ValuesFiles = append(location.ValuesFiles, treePath(fill(name)))
	}
	return location, nil
}

func unusable(format string, args ...any) (Location, error) {
	return Location{}, fmt.Errorf("%w: %s", ErrSource, fmt.Sprintf(format, args...))
}

// qualify gives a bare repository name the owner of the repository being checked.
func qualify(repoURL string) string {
	if strings.Contains(repoURL, "/") {
		return strings.TrimPrefix(repoURL, "github.com/")
	}
	return "{owner}/" + repoURL
}

func onGitHubCom(address string) bool {
	return slices.ContainsFunc([]string{"https://github.com/", "git@github.com:", "ssh://git@github.com/"},
		func(prefix string) bool { return strings.HasPrefix(address, prefix) })
}

func treePath(name string) string { return path.Clean(strings.TrimLeft(name, "/")) }

// MayHold reports, by their names alone, whether a repository's ref could hold a cluster's policies.
func (b *Broker) MayHold(repo github.Repo, ref string) bool {
	return slices.ContainsFunc(b.possible(repo), func(location Location) bool { return location.Follows(ref) })
}

func (b *Broker) possible(repo github.Repo) []Location {
	return b.locate(repo, append(b.candidates(repo), anyCluster))
}

// anyCluster stands for the clusters that the configuration does not name.
const anyCluster = "any-other-cluster"

// LocationsIn lists the places in a repository from which some cluster would read policies, whether
// or not there are any. Clusters that differ only by directory are looked for in the given commits.
// A location with no name is shared by all the clusters that the configuration does not name.
func (b *Broker) LocationsIn(repo github.Repo, commits ...*tree.Tree) ([]Location, error) {
	names := b.candidates(repo)
	general := b.locate(repo, []string{anyCluster})
	if len(general) == 0 {
		return b.locate(repo, names), nil
	}
	pattern := general[0].Path
	if !strings.Contains(pattern, anyCluster) {
		general[0].Name = ""
		return append(b.locate(repo, names), general[0]), nil
	}
	for _, files := range commits {
		matches, err := files.Glob(strings.ReplaceAll(pattern, anyCluster, "*"))
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			names = append(names, clusterIn(match, pattern))
		}
	}
	return b.locate(repo, names), nil
}

// candidates are the configured clusters, and the one that the repository's name implies.
func (b *Broker) candidates(repo github.Repo) []string {
	return append(slices.Collect(maps.Keys(b.settings.Clusters)), b.settings.DefaultCluster, namesake(b.settings, repo))
}

// locate returns, by name, the locations of those clusters that read from the repository.
func (b *Broker) locate(repo github.Repo, clusters []string) []Location {
	var locations []Location
	for _, name := range sorted.Distinct(clusters) {
		location, err := b.Locate(repo, name)
		if name != "" && err == nil && !location.NoPolicies && location.Repo.Key() == repo.Key() {
			locations = append(locations, location)
		}
	}
	return locations
}

// clusterIn returns what stands in text where anyCluster stands in pattern, or "".
func clusterIn(text, pattern string) string {
	expression := strings.ReplaceAll(regexp.QuoteMeta(pattern), anyCluster, `([-a-z0-9]+)`)
	if match := regexp.MustCompile("^" + expression + "$").FindStringSubmatch(text); len(match) > 1 {
		return match[1]
	}
	return ""
}
