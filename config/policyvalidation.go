package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/images"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Where a cluster's policies are unless the operator says otherwise.
const (
	defaultPolicyRepo     = "gitops-{cluster}"
	defaultPolicyPath     = "30-policy"
	defaultPolicyRevision = "main"
)

// PolicyValidation is what the operator says about clusters. Its zero value holds the defaults.
type PolicyValidation struct {
	ClusterSettings `yaml:",inline"`
	DefaultCluster  string                     `json:"defaultCluster,omitempty" yaml:"defaultCluster,omitempty" doc:"The cluster of environments that name none."`
	Clusters        map[string]ClusterSettings `json:"clusters,omitempty" yaml:"clusters,omitempty" doc:"The same keys again for single clusters, by name. Each key that is set overrides the one above."`
}

// ClusterSettings are the keys that can be set for all clusters and for one.
type ClusterSettings struct {
	RepoURL           string         `json:"repoURL,omitempty" yaml:"repoURL,omitempty" doc:"The repository that holds the policies, with {owner}, {cluster} and {repo}. By default the owner's gitops-{cluster}."`
	Path              string         `json:"path,omitempty" yaml:"path,omitempty" doc:"The directory or file of the policies, with {cluster}. By default 30-policy."`
	Revision          string         `json:"revision,omitempty" yaml:"revision,omitempty" doc:"The branch, tag or commit of the policies. By default main."`
	ValuesFiles       []string       `json:"valuesFiles,omitempty" yaml:"valuesFiles,omitempty" doc:"Values files for policies that are a Helm chart, from the repository's root, with {cluster}."`
	NoPolicies        *bool          `json:"noPolicies,omitempty" yaml:"noPolicies,omitempty" doc:"The cluster has no policies, so only what is built into Kubernetes applies."`
	Required          *bool          `json:"required,omitempty" yaml:"required,omitempty" doc:"With false the check is advisory, and concludes neutral where it would fail."`
	KubeVersion       string         `json:"kubeVersion,omitempty" yaml:"kubeVersion,omitempty" doc:"The cluster's Kubernetes version, such as 1.34. By default the newest known."`
	FeatureGates      string         `json:"featureGates,omitempty" yaml:"featureGates,omitempty" doc:"The API server's feature gates, as in A=true,B=false. They lie over those that a snapshot or the repository shows."`
	HelmVersion       int            `json:"helmVersion,omitempty" yaml:"helmVersion,omitempty" doc:"3 or 4. By default that of the Argo CD or Flux which the repository installs, and else 4."`
	Schemas           []string       `json:"schemas,omitempty" yaml:"schemas,omitempty" doc:"Catalogues of CRDs or JSON schemas: git URLs, directories of the repository being checked, or absolute ones on the server. A pull request can read them."`
	DefaultChart      Chart          `json:"defaultChart,omitzero" yaml:"defaultChart,omitempty" doc:"The chart of environments that name none: one line as for --default-chart, or the keys repoURL, path or chart, and targetRevision."`
	AllowedSources    []string       `json:"allowedSources,omitempty" yaml:"allowedSources,omitempty" doc:"Where charts and other sources may come from, besides the repository being checked and the default chart."`
	AllowedRegistries []string       `json:"allowedRegistries,omitempty" yaml:"allowedRegistries,omitempty" doc:"Where the server may look images up: host[:port][/path], with *, {owner}, {repo} and {app}. By default nowhere."`
	NamespaceType     string         `json:"namespaceType,omitempty" yaml:"namespaceType,omitempty" doc:"What starts a namespace named type-app-environment. By default app."`
	Deployer          Deployer       `json:"deployer,omitzero" yaml:"deployer,omitempty" doc:"Who sends the requests of environments that name nobody. By default Argo CD's controller."`
	WarnOnPods        *bool          `json:"warnOnPods,omitempty" yaml:"warnOnPods,omitempty" doc:"Lowers the refusal of a workload's future pods to a warning."`
	FailOnRebuild     *bool          `json:"failOnRebuild,omitempty" yaml:"failOnRebuild,omitempty" doc:"Makes a denial of what only a cluster built from nothing would refuse, which is otherwise a warning."`
	Observability     map[string]any `json:"observability,omitempty" yaml:"observability,omitempty" doc:"Values that only the default chart gets."`
}

// Chart says where a Helm chart is. It converts to render.Source.
type Chart struct {
	RepoURL        string `json:"repoURL,omitempty" yaml:"repoURL,omitempty" doc:"A git repository, a Helm repository or an oci:// registry. Without it, the repository being checked."`
	Path           string `json:"path,omitempty" yaml:"path,omitempty" doc:"The chart's directory in a git repository."`
	Chart          string `json:"chart,omitempty" yaml:"chart,omitempty" doc:"The chart's name in a Helm repository or a registry."`
	TargetRevision string `json:"targetRevision,omitempty" yaml:"targetRevision,omitempty" doc:"A branch, tag, commit or chart version."`
}

// UnmarshalText reads a chart from one line, as --default-chart takes it.
func (c *Chart) UnmarshalText(text []byte) error {
	source, err := render.ParseSource(string(text))
	*c = Chart(source)
	return err
}

// Deployer is the user that a cluster sees. It converts to admission.User.
type Deployer struct {
	Name   string   `json:"name,omitempty" yaml:"name,omitempty" doc:"The user's name."`
	Groups []string `json:"groups,omitempty" yaml:"groups,omitempty" doc:"The user's groups."`
}

// For returns the settings of a cluster; "" names the cluster of environments that name none.
func (p PolicyValidation) For(name string) layout.Cluster {
	name = cmp.Or(name, p.DefaultCluster)
	own, yes, no := p.Clusters[name], true, false
	cluster := layout.Cluster{
		Name:           name,
		RepoURL:        cmp.Or(own.RepoURL, p.RepoURL, defaultPolicyRepo),
		Path:           cmp.Or(own.Path, p.Path, defaultPolicyPath),
		Revision:       cmp.Or(own.Revision, p.Revision, defaultPolicyRevision),
		ValuesFiles:    overrideList(p.ValuesFiles, own.ValuesFiles),
		NoPolicies:     *cmp.Or(own.NoPolicies, p.NoPolicies, &no),
		Advisory:       !*cmp.Or(own.Required, p.Required, &yes),
		WarnOnPods:     *cmp.Or(own.WarnOnPods, p.WarnOnPods, &no),
		FailOnRebuild:  *cmp.Or(own.FailOnRebuild, p.FailOnRebuild, &no),
		KubeVersion:    cmp.Or(own.KubeVersion, p.KubeVersion),
		FeatureGates:   cmp.Or(own.FeatureGates, p.FeatureGates),
		HelmVersion:    render.HelmVersion(cmp.Or(own.HelmVersion, p.HelmVersion)),
		Schemas:        catalogues(overrideList(p.Schemas, own.Schemas)),
		NamespaceType:  cmp.Or(own.NamespaceType, p.NamespaceType),
		DefaultChart:   render.Source(p.DefaultChart.under(own.DefaultChart)),
		AllowedSources: overrideList(p.AllowedSources, own.AllowedSources),
		Deployer:       admission.User(p.Deployer),
		Observability:  p.Observability,
	}
	cluster.AllowedRegistries = overrideList(p.AllowedRegistries, own.AllowedRegistries)
	if own.Deployer.Name != "" || own.Deployer.Groups != nil {
		cluster.Deployer = admission.User{Name: cmp.Or(own.Deployer.Name, p.Deployer.Name), Groups: own.Deployer.Groups}
	}
	if own.Observability != nil {
		cluster.Observability = own.Observability
	}
	return cluster
}

func catalogues(locations []string) (sources []render.Source) {
	for _, location := range locations {
		source, _ := render.ParseCatalogue(location) // The settings have been validated.
		sources = append(sources, source)
	}
	return sources
}

// SchemaDirectories are those on this machine that hold any cluster's schemas.
func (p PolicyValidation) SchemaDirectories() []string {
	all := catalogues(p.Schemas)
	for _, own := range p.Clusters {
		all = append(all, catalogues(own.Schemas)...)
	}
	return render.Directories(all)
}

// AllAdvisory reports whether no cluster blocks, named or not.
func (p PolicyValidation) AllAdvisory() bool {
	for name := range p.Clusters {
		if !p.For(name).Advisory {
			return false
		}
	}
	return p.Required != nil && !*p.Required
}

func overrideList(general, own []string) []string {
	if own != nil {
		return own
	}
	return general
}

// under layers charts as cicd.yaml does: another repository replaces everything below it.
func (c Chart) under(own Chart) Chart {
	if own.RepoURL != "" {
		return own
	}
	if own.Path != "" || own.Chart != "" {
		c.Path, c.Chart = own.Path, own.Chart
	}
	c.TargetRevision = cmp.Or(own.TargetRevision, c.TargetRevision)
	return c
}

// Validate names every key whose value cannot work.
func (p PolicyValidation) Validate() error {
	problems := p.problems("policyValidation")
	for _, name := range slices.Sorted(maps.Keys(p.Clusters)) {
		problems = append(problems, p.Clusters[name].problems("policyValidation.clusters."+name)...)
	}
	return errors.Join(problems...)
}

func (s ClusterSettings) problems(prefix string) []error {
	var problems []error
	complain := func(key, format string, args ...any) {
		problems = append(problems, fmt.Errorf("%s.%s: %s", prefix, key, fmt.Sprintf(format, args...)))
	}
	if _, err := admission.ParseKubeVersion(s.KubeVersion); err != nil {
		complain("kubeVersion", "%v", err)
	}
	if _, err := admission.ParseGates(s.FeatureGates); err != nil {
		complain("featureGates", "%v", err)
	}
	if err := render.HelmVersion(s.HelmVersion).Validate(); err != nil {
		complain("helmVersion", "%v", err)
	}
	for _, location := range s.Schemas {
		if source, err := render.ParseCatalogue(location); err != nil {
			complain("schemas", "%v", err)
		} else if source.Kind() == render.LocalDirectory && source.Path != "" {
			complain("schemas", "%q is a file; give it a directory of its own, and name that", location)
		}
	}
	if scheme, rest, _ := strings.Cut(s.RepoURL, "://"); strings.HasPrefix(scheme, "http") && strings.Contains(rest, "@") {
		complain("repoURL", "holds credentials; remove them, since the App reads the repository with a token of its own")
	} else if strings.ContainsAny(withoutPlaceholders(s.RepoURL), "{}") {
		complain("repoURL", "has an unknown placeholder; use {owner}, {cluster} or {repo}")
	}
	checkPath := func(key, name string) {
		if clean := path.Clean(strings.TrimLeft(name, "/")); clean == ".." || strings.HasPrefix(clean, "../") {
			complain(key, "%q leaves the repository; write it from the repository's root", name)
		} else if strings.ContainsAny(strings.ReplaceAll(name, "{cluster}", ""), "{}") {
			complain(key, "%q has an unknown placeholder; only {cluster} is filled in", name)
		}
	}
	for i, entry := range s.AllowedRegistries {
		// It is not quoted, since it may hold a password.
		if err := images.CheckEntry(entry); err != nil {
			complain("allowedRegistries", "entry %d %v", i+1, err)
		}
	}
	checkPath("path", s.Path)
	for _, name := range s.ValuesFiles {
		checkPath("valuesFiles", name)
	}
	if strings.ContainsAny(s.Revision, "{} ~^:?*[\\") || strings.Contains(s.Revision, "..") {
		complain("revision", "%q is not a branch, tag or commit", s.Revision)
	}
	if s.DefaultChart.Path != "" && s.DefaultChart.Chart != "" {
		complain("defaultChart", "has both path and chart; keep path for a git repository, or chart for a Helm repository")
	}
	if strings.Trim(s.NamespaceType, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		complain("namespaceType", "%q cannot start a namespace's name; use lower-case letters, digits and hyphens",
			s.NamespaceType)
	}
	return problems
}

func withoutPlaceholders(address string) string {
	return strings.NewReplacer("{owner}", "", "{cluster}", "", "{repo}", "").Replace(address)
}
