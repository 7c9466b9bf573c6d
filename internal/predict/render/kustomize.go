package render

import (
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// Kustomize builds a directory as `kubectl kustomize --enable-helm` does. Remote bases, files and
// charts come from the scope's Sources. A plugin is refused before anything is built.
const Kustomize Job[KustomizeRequest, KustomizeOutput] = "kustomize"

// The rules of the refusals that rest on how the deployer is set up. The build goes on as one that allows it.
const (
	// RuleKustomize4 refuses what Kustomize 4 took.
	RuleKustomize4 = "kustomize-4"
	// RuleLoadRestrictor refuses a file outside its kustomization's directory.
	RuleLoadRestrictor = "load-restrictor"
	// RuleUnsetVariable refuses a variable that has no value and no default.
	RuleUnsetVariable = "unset-variable"
)

// KustomizeRequest is one build.
type KustomizeRequest struct {
	Dir string `json:"dir,omitempty"`
	// Objects, if any, are built in place of a directory, and keep their order.
	Objects []manifest.Object `json:"objects,omitempty"`
	// Generate builds a directory that has no kustomization as if one listed all below it, and lets
	// a kustomization be empty.
	Generate bool `json:"generate,omitempty"`
	// Unrestricted lets a kustomization load files from anywhere in the tree.
	Unrestricted bool `json:"unrestricted,omitempty"`
	// MayBeUnrestricted says that nothing shows whether it may.
	MayBeUnrestricted bool           `json:"mayBeUnrestricted,omitempty"`
	Edits             KustomizeEdits `json:"edits"`
	// Substitution, if set, runs on what was built.
	Substitution *Substitution `json:"substitution,omitempty"`

	// AsLibrary builds as a program that links Kustomize does, which has no version for its managed-by label.
	AsLibrary bool `json:"asLibrary,omitempty"`
	// NoGenerators refuses Helm charts and ksops, as Flux does.
	NoGenerators bool `json:"noGenerators,omitempty"`
	// NamesPlugin has a plugin that is not run come back as the output's Plugin, and not as an error.
	NamesPlugin bool `json:"namesPlugin,omitempty"`
	// HelmVersion, KubeVersion and APIVersions are for charts, as in a HelmRequest.
	HelmVersion HelmVersion `json:"helmVersion,omitempty"`
	KubeVersion string      `json:"kubeVersion,omitempty"`
	APIVersions []string    `json:"apiVersions,omitempty"`
	// Itself says which remote bases are the scope's own tree.
	Itself Itself `json:"itself,omitzero"`
}

// Itself is how others name a tree: by the keys of its repository, and the revisions that it will be.
type Itself struct {
	Repositories []string `json:"repositories,omitempty"`
	Revisions    []string `json:"revisions,omitempty"`
}

// Holds reports whether a source names the tree.
func (i Itself) Holds(source Source) bool {
	revision := strings.TrimPrefix(source.TargetRevision, "refs/heads/")
	return slices.Contains(i.Repositories, RepositoryKey(source.RepoURL)) && slices.Contains(i.Revisions, revision)
}

// KustomizeEdits are what a deployer changes in the kustomization before it builds.
type KustomizeEdits struct {
	Namespace  string           `json:"namespace,omitempty"`
	NamePrefix string           `json:"namePrefix,omitempty"`
	NameSuffix string           `json:"nameSuffix,omitempty"`
	Images     []KustomizeImage `json:"images,omitempty"`
	Replicas   map[string]int64 `json:"replicas,omitempty"`
	Patches    []KustomizePatch `json:"patches,omitempty"`

	Components              []string `json:"components,omitempty"`
	IgnoreMissingComponents bool     `json:"ignoreMissingComponents,omitempty"`

	// Labels reach selectors and pod templates, unless LabelWithoutSelector is set.
	Labels               map[string]string `json:"labels,omitempty"`
	LabelWithoutSelector bool              `json:"labelWithoutSelector,omitempty"`
	LabelTemplates       bool              `json:"labelTemplates,omitempty"`
	Annotations          map[string]string `json:"annotations,omitempty"`
	// ForceLabels and ForceAnnotations allow a key that the kustomization sets already.
	ForceLabels      bool `json:"forceLabels,omitempty"`
	ForceAnnotations bool `json:"forceAnnotations,omitempty"`

	BuildMetadata []string `json:"buildMetadata,omitempty"`
}

// KustomizeImage is an entry of a kustomization's images.
type KustomizeImage struct {
	Name    string `json:"name"`
	NewName string `json:"newName,omitempty"`
	NewTag  string `json:"newTag,omitempty"`
	Digest  string `json:"digest,omitempty"`
	// Replace drops what the kustomization says of the image, but for fields that are "*" here.
	// Otherwise the fields that are empty here are kept.
	Replace bool `json:"replace,omitempty"`
}

// KustomizePatch is an entry of a kustomization's patches.
type KustomizePatch struct {
	Path    string            `json:"path,omitempty"`
	Patch   string            `json:"patch,omitempty"`
	Target  map[string]string `json:"target,omitempty"`
	Options map[string]bool   `json:"options,omitempty"`
}

// Substitution is Flux's replacement of ${variables}.
type Substitution struct {
	Variables map[string]string `json:"variables,omitempty"`
	// Strict fails on a variable that has no value and no default.
	Strict bool `json:"strict,omitempty"`
	// MayBeLenient says that nothing shows whether the deployer is so strict.
	MayBeLenient bool `json:"mayBeLenient,omitempty"`
	// Unknown, if set, starts a stand-in for each variable that has no value; its name is the rest.
	Unknown string `json:"unknown,omitempty"`
	// KeepDefaults gives no stand-in to a variable where it has a default.
	KeepDefaults bool `json:"keepDefaults,omitempty"`
}

// KustomizeOutput is what a build makes.
type KustomizeOutput struct {
	// Objects name the file that each started from.
	Objects []manifest.Object `json:"objects"`
	// Inputs are the kustomizations and patches that shaped them, weakest first.
	Inputs []string `json:"inputs,omitempty"`
	// Variables are those that the substitution looked up, sorted.
	Variables []string `json:"variables,omitempty"`
	// Inflates says that the build has a Helm chart.
	Inflates bool `json:"inflates,omitempty"`
	// Plugin, if set, names one that the build needs, so that nothing was built.
	Plugin string `json:"plugin,omitempty"`
	// Decrypts says that a generator decrypts with SOPS. The objects have their values still encrypted.
	Decrypts bool `json:"decrypts,omitempty"`
	// Warnings and Notes are as in an Output.
	Warnings []finding.Finding `json:"warnings,omitempty"`
	Notes    []string          `json:"notes,omitempty"`
}

// KustomizationNames are the names that a kustomization's file may have.
func KustomizationNames() []string {
	return []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}
}

// KustomizationIn returns the path of a directory's kustomization, or "".
func KustomizationIn(files *tree.Tree, dir string) string {
	for _, name := range KustomizationNames() {
		if file := path.Join(dir, name); files.IsFile(file) {
			return file
		}
	}
	return ""
}
