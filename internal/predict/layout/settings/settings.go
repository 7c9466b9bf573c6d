// Package settings reads and writes .signalbox.yaml, in which a repository says what cannot be
// found from its files.
package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

// File is the name of the settings, at the root of a repository.
const File = ".signalbox.yaml"

const (
	// version is that of the format.
	version      = 1
	maxFileBytes = 4 << 20
)

// The ways in which Argo CD marks what it deploys.
const (
	TrackByAnnotation = "annotation"
	TrackByLabel      = "label"
	TrackByBoth       = "annotation+label"
)

// Settings is a valid file. The zero value stands for none.
type Settings struct {
	Version      int           `json:"version"`
	Environments []Environment `json:"environments"`
	// OnlyListed leaves out what is neither listed nor deployed by something that is.
	OnlyListed bool `json:"onlyListed"`
	// Exclude has patterns of names and paths.
	Exclude  []string                `json:"exclude"`
	Clusters map[string]Registration `json:"clusters"`
	// RepositoryURLs are other URLs by which sources name this repository.
	RepositoryURLs []string `json:"repositoryURLs"`
	ArgoCD         ArgoCD   `json:"argocd"`
	Flux           Flux     `json:"flux"`
}

// Environment declares one, if it has a Path, and otherwise speaks of those that Name matches.
type Environment struct {
	Name    string `json:"name"`
	Cluster string `json:"cluster"`
	// User sends the environment's requests in place of its deployer.
	User string `json:"user"`

	Path        string         `json:"path"`
	Namespace   string         `json:"namespace"`
	ReleaseName string         `json:"releaseName"`
	ValuesFiles []string       `json:"valuesFiles"`
	Values      map[string]any `json:"values"`
}

// Registration is what a deployer knows of a cluster and the repository does not hold.
type Registration struct {
	Server      string            `json:"server"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	// Variables stand in for the sources of Flux substitutions that are missing or encrypted.
	Variables map[string]string `json:"variables"`
}

// ArgoCD holds the settings of Argo CD that bear on rendering.
type ArgoCD struct {
	TrackingMethod   string `json:"trackingMethod"`
	InstanceLabelKey string `json:"instanceLabelKey"`
	// UnrestrictedKustomize is the build option --load-restrictor LoadRestrictionsNone.
	UnrestrictedKustomize bool `json:"unrestrictedKustomize"`
	// StrictFileGlobs is the option --enable-new-git-file-globbing.
	StrictFileGlobs bool `json:"strictFileGlobs"`
	// Impersonation has Argo CD sync as the accounts in destinationServiceAccounts.
	Impersonation bool `json:"impersonation"`
}

// Flux holds the flags of Flux's controllers that bear on rendering.
type Flux struct {
	DefaultServiceAccount string `json:"defaultServiceAccount"`
	NoCrossNamespaceRefs  bool   `json:"noCrossNamespaceRefs"`
	// LenientSubstitution replaces a variable that has no value by nothing.
	LenientSubstitution bool `json:"lenientSubstitution"`
	// Helm3Defaults keeps hooks from post-renderers.
	Helm3Defaults bool `json:"helm3Defaults"`
	// GlobalDecryption says that the controller decrypts for a Kustomization that has no decryption.
	GlobalDecryption bool `json:"globalDecryption"`
}

// Load reads a tree's settings, if it has any.
func Load(files *tree.Tree) (Settings, error) {
	data, err := files.ReadFile(File)
	if errors.Is(err, fs.ErrNotExist) {
		if misspelt := ".signalbox.yml"; files.IsFile(misspelt) {
			return Settings{}, fmt.Errorf("%s is not read; rename it to %s", misspelt, File)
		}
		return Settings{}, nil
	}
	if err != nil {
		return Settings{}, err
	}
	return Parse(data)
}

// Parse refuses a key that it does not know.
func Parse(data []byte) (Settings, error) {
	if len(data) > maxFileBytes {
		return Settings{}, fmt.Errorf("%s: larger than %d MiB; use patterns in place of lists", File, maxFileBytes>>20)
	}
	documents, err := manifest.Documents(File, data)
	if err != nil {
		return Settings{}, err
	}
	fields := map[string]any{}
	for _, document := range documents {
		more, isMap := document.Value.(map[string]any)
		if !isMap {
			return Settings{}, fmt.Errorf("%s:%d: is not a map; write it as keys and values", File, document.Line)
		}
		if document.Ambiguity != "" {
			return Settings{}, fmt.Errorf("%s: %s; keep one", File, document.Ambiguity)
		}
		for key, value := range more {
			if _, repeated := fields[key]; repeated {
				return Settings{}, fmt.Errorf("%s:%d: %s is in an earlier document too; join them", File, document.Line, key)
			}
			fields[key] = value
		}
	}
	var s Settings
	if err = manifest.DecodeStrict(fields, &s); err == nil {
		err = s.validate()
	}
	if err != nil {
		return Settings{}, fmt.Errorf("%s: %w", File, err)
	}
	return s, nil
}

func (s Settings) validate() error {
	if s.Version != 0 && s.Version != version {
		return fmt.Errorf("version %d is not known; set version: %d or upgrade signalbox", s.Version, version)
	}
	if !slices.Contains([]string{"", TrackByAnnotation, TrackByLabel, TrackByBoth}, s.ArgoCD.TrackingMethod) {
		return fmt.Errorf("argocd.trackingMethod must be %s, %s or %s", TrackByAnnotation, TrackByLabel, TrackByBoth)
	}
	for i, environment := range s.Environments {
		if err := environment.validate(); err != nil {
			return fmt.Errorf("environments[%d]: %w", i, err)
		}
	}
	for i, pattern := range s.Exclude {
		if pattern == "" || !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("exclude[%d]: %q is not a valid pattern; correct it", i, pattern)
		}
	}
	return nil
}

func (e Environment) validate() error {
	renders := e.Namespace != "" || e.ReleaseName != "" || e.ValuesFiles != nil || e.Values != nil
	switch {
	case e.Name == "" && e.Path == "":
		return errors.New("needs a name or a path; add one")
	case e.Path == "" && renders:
		return errors.New("namespace, releaseName, valuesFiles and values need a path; add the directory to render")
	case e.Path == "" && !doublestar.ValidatePattern(e.Name):
		return fmt.Errorf("%q is not a valid pattern; correct it", e.Name)
	case e.Path != "" && !fs.ValidPath(path.Clean(e.Path)):
		return fmt.Errorf("path %s %w; write it from the repository's root", e.Path, tree.ErrOutside)
	}
	return nil
}

// For returns what the first entries that match any of an environment's names say of its cluster
// and user, and whether any matches.
func (s Settings) For(names ...string) (cluster, user string, listed bool) {
	for _, entry := range slices.Backward(s.Environments) {
		if entry.Path != "" || !matches(entry.Name, names) {
			continue
		}
		if listed = true; entry.Cluster != "" {
			cluster = entry.Cluster
		}
		if entry.User != "" {
			user = entry.User
		}
	}
	return cluster, user, listed
}

// Excludes reports whether a pattern matches any of these names or paths, or a directory above one.
func (s Settings) Excludes(names ...string) bool {
	return slices.ContainsFunc(s.Exclude, func(pattern string) bool {
		pattern = path.Clean(strings.TrimPrefix(pattern, "/"))
		return matches(pattern, names) || matches(pattern+"/**", names)
	})
}

func matches(pattern string, names []string) bool {
	if !strings.ContainsAny(pattern, `*?[{\`) {
		return slices.Contains(names, pattern)
	}
	return slices.ContainsFunc(names, func(name string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}
