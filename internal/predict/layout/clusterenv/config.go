package clusterenv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

const (
	configStem       = "cicd"
	configFile       = configStem + ".yaml"
	maxConfigBytes   = 1 << 20
	kubernetesTarget = "k8s-rollout"
	defaultRevision  = "main"
)

// appConfig is what cicd.yaml says about deploying.
type appConfig struct {
	deploy
	found bool
	file  string
	err   error
	// trusted is what the file says on the commit that a change cannot alter.
	trusted deploy
}

// exempts reports whether the target is no cluster, and was none before the change.
func (c appConfig) exempts() bool {
	return c.err == nil && !c.isKubernetes() && !c.trusted.isKubernetes()
}

// changesFor reports whether the change gives an environment another target or chart.
func (c appConfig) changesFor(env string, fallback render.Source) bool {
	chart, _ := c.chartOf(env, fallback)
	before, _ := c.trusted.chartOf(env, fallback)
	return chart != before || c.isKubernetes() != c.trusted.isKubernetes()
}

type deploy struct {
	target       string
	chart        render.Source
	environments map[string]render.Source
}

func (d deploy) isKubernetes() bool { return d.target == "" || d.target == kubernetesTarget }

// readConfig takes the charts from the commit being checked, and an exemption only from one that is trusted.
func readConfig(ctx context.Context, repo layout.Repository) appConfig {
	config := loadConfig(ctx, repo, repo.Files)
	trusted := config
	if repo.Trusted != nil && repo.Trusted != repo.Files {
		trusted = loadConfig(ctx, repo, repo.Trusted)
	}
	config.found, config.trusted = config.found || trusted.found, trusted.deploy
	return config
}

func loadConfig(ctx context.Context, repo layout.Repository, files *tree.Tree) appConfig {
	name, data, err := readEither(files.Unrecorded(), configStem)
	if err == nil && name == "" {
		if repo.AppConfig == nil {
			return appConfig{}
		}
		name = fmt.Sprintf("%s of the repository %s", configFile, repo.App)
		if data, err = repo.AppConfig(ctx); errors.Is(err, fs.ErrNotExist) {
			return appConfig{}
		} else if err != nil {
			// Trouble elsewhere does not show that the repository is laid out this way.
			return appConfig{err: fmt.Errorf("read %s, which names the chart: %w", name, err)}
		}
	}
	config := appConfig{found: true, file: name, err: err}
	if err == nil {
		config.deploy, config.err = parseConfig(name, data)
	}
	return config
}

// chartFields keeps scalars as they were written, so that a revision of 1.10 is not 1.1.
type chartFields struct {
	RepoURL        string `yaml:"repoURL"`
	Path           string `yaml:"path"`
	Chart          string `yaml:"chart"`
	TargetRevision string `yaml:"targetRevision"`
}

type configDocument struct {
	Deploy *struct {
		Target       string      `yaml:"target"`
		Chart        chartFields `yaml:"chart"`
		Environments []struct {
			Name  string      `yaml:"name"`
			Chart chartFields `yaml:"chart"`
		} `yaml:"environments"`
	} `yaml:"deploy"`
}

func parseConfig(name string, data []byte) (deploy, error) {
	if len(data) > maxConfigBytes {
		return deploy{}, fmt.Errorf("%s: larger than %d MiB", name, maxConfigBytes>>20)
	}
	if _, err := manifest.Documents(name, data); err != nil {
		return deploy{}, err
	}
	text, _ := manifest.Text(data) // Documents has accepted it.
	var result deploy
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document configDocument
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return result, nil
		case err != nil:
			return deploy{}, shapeError(name, err)
		case document.Deploy == nil:
			continue
		}
		// Later documents lie over earlier ones, as those of a values file do.
		result.target = cmp.Or(document.Deploy.Target, result.target)
		result.chart = overlay(result.chart, render.Source(document.Deploy.Chart))
		if document.Deploy.Environments != nil {
			result.environments = map[string]render.Source{}
		}
		for _, environment := range document.Deploy.Environments {
			chart := render.Source(environment.Chart)
			if other, listed := result.environments[environment.Name]; listed && other != chart {
				return deploy{}, fmt.Errorf("%s: deploy.environments gives %q two charts; keep one", name, environment.Name)
			}
			result.environments[environment.Name] = chart
		}
	}
}

func shapeError(name string, err error) error {
	cause := err.Error()
	if typeError := (*yaml.TypeError)(nil); errors.As(err, &typeError) {
		cause = typeError.Errors[0]
	}
	if line, _, wrongType := strings.Cut(cause, ": cannot unmarshal"); wrongType {
		cause = line + ": deploy must be a map, its environments a list of maps, " +
			"and each chart a map of repoURL, path or chart, and targetRevision"
	}
	return fmt.Errorf("%s: %s", name, cause)
}

// chartOf layers the environment's chart over the application's over the default.
// The default chart at another revision is still the default chart.
func (d deploy) chartOf(env string, fallback render.Source) (chart render.Source, isDefault bool) {
	chart = overlay(overlay(fallback, d.chart), d.environments[env])
	sameRepository := render.RepositoryKey(chart.RepoURL) == render.RepositoryKey(fallback.RepoURL)
	isDefault = fallback != render.Source{} && sameRepository &&
		chart.Chart == fallback.Chart && chart.Dir() == fallback.Dir()
	switch chart.Kind() {
	case render.GitRepository:
		chart.TargetRevision = cmp.Or(chart.TargetRevision, defaultRevision)
	case render.InRepository, render.LocalDirectory:
		chart.TargetRevision = ""
	case render.HelmRepository, render.Registry:
	}
	return chart, isDefault
}

func overlay(below, above render.Source) render.Source {
	names := above.Path != "" || above.Chart != ""
	// A directory on the user's machine is not a repository in which another path could be meant.
	if above.RepoURL != "" || names && below.Kind() == render.LocalDirectory {
		below = render.Source{RepoURL: above.RepoURL}
	}
	switch {
	case above.Path != "":
		below.Path, below.Chart = above.Path, ""
	case above.Chart != "":
		below.Path, below.Chart = "", above.Chart
	}
	below.TargetRevision = cmp.Or(above.TargetRevision, below.TargetRevision)
	return below
}
