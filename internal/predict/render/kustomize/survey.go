package kustomize

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Kustomize has no option that stops it from fetching a URL or running git, so a survey follows
// every path that a build would. It goes on after trouble, so that all the local files of a refused
// build still count as read.
type survey struct {
	files *tree.Tree
	seen  map[string]bool
	// resources are the files of objects; inputs are the kustomizations and patches, weakest first.
	resources, inputs []string
	setsSchema        bool
	// err is the first trouble.
	err error
}

// These are wider than what Kustomize takes for a URL and for a repository.
var (
	urlPattern        = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?i:https?:|[a-z][a-z0-9+.-]*://)`) })
	repositoryPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?is:git::|github\.com[/:]|[a-z][a-z0-9-]*@.*[/:])`)
	})
)

func newSurvey(files *tree.Tree) *survey { return &survey{files: files, seen: map[string]bool{}} }

func (s *survey) fail(from string, err error) {
	if s.err == nil {
		s.err = fmt.Errorf("%s: %w", from, err)
	}
}

//nolint:staticcheck // deprecated fields are loaded all the same
func (s *survey) kustomization(file string, k *types.Kustomization) {
	s.seen[file] = true
	if len(k.HelmCharts) > 0 {
		s.fail(file, errHelm)
	}
	for _, name := range slices.Concat(k.Resources, k.Components) {
		s.resource(file, name)
	}
	s.inputs = append(s.inputs, file)
	s.setsSchema = s.setsSchema || len(k.OpenAPI) > 0
	s.read(file, slices.Concat(k.Crds, k.Configurations, []string{k.OpenAPI["path"]})...)
	for _, generator := range k.ConfigMapGenerator {
		s.pairSources(file, generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		s.pairSources(file, generator.KvPairSources)
	}
	for _, patch := range k.PatchesStrategicMerge {
		s.pathOrPatch(file, string(patch))
	}
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) {
		s.patch(file, patch.Path)
	}
	for _, replacement := range k.Replacements {
		s.read(file, replacement.Path)
	}
	for _, plugin := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
		s.plugin(file, plugin)
	}
}

func (s *survey) resource(from, name string) {
	target, kind := s.fileOrDir(from, name)
	switch kind {
	case tree.Directory:
		if file, nested := s.nested(from, target); nested != nil && !s.seen[file] {
			s.kustomization(file, nested)
		}
	case tree.Regular:
		s.resources = append(s.resources, s.read(from, name)...)
	default:
	}
}

// fileOrDir resolves an entry that may be either. Its kind is empty after trouble.
func (s *survey) fileOrDir(from, name string) (string, tree.Kind) {
	if repositoryPattern().MatchString(name) {
		s.fail(from, remote(name))
		return "", ""
	}
	target := s.locate(from, name)
	if target == "" {
		return "", ""
	}
	entry, err := s.files.Stat(target)
	if err == nil && entry.Kind == tree.Directory {
		target, err = s.files.Resolve(target)
	}
	if err == nil && entry.Kind == tree.Submodule {
		_, err = s.files.ReadDir(target)
	}
	if err != nil {
		s.fail(from, missing(err, "add it or remove it from the list"))
		return "", ""
	}
	return target, entry.Kind
}

func (s *survey) nested(from, dir string) (string, *types.Kustomization) {
	file := render.KustomizationIn(s.files, dir)
	if file == "" {
		s.fail(from, noKustomization(dir))
		return "", nil
	}
	nested, err := load(s.files, file)
	if s.err == nil {
		s.err = err
	}
	return file, nested
}

// locate returns the path in the tree of a name that a file gives, or "" after trouble.
func (s *survey) locate(from, name string) string {
	switch {
	case urlPattern().MatchString(name):
		s.fail(from, remote(name))
	case path.IsAbs(name):
		s.fail(from, fmt.Errorf("%s %w; use a relative path", name, tree.ErrOutside))
	default:
		return path.Join(path.Dir(from), name)
	}
	return ""
}

// read returns the paths of the named files that can be read. Empty names are passed over.
func (s *survey) read(from string, names ...string) []string {
	var found []string
	for _, name := range names {
		if name == "" {
			continue
		}
		target := s.locate(from, name)
		if target == "" {
			continue
		}
		if _, err := s.files.ReadFile(target); err != nil {
			s.fail(from, missing(err, "add it or remove it from the list"))
			continue
		}
		found = append(found, target)
	}
	return found
}

func (s *survey) patch(from, name string) { s.inputs = append(s.inputs, s.read(from, name)...) }

func (s *survey) pathOrPatch(from, text string) {
	if !isInline(text) {
		s.patch(from, text)
	} else if urlPattern().MatchString(text) {
		s.fail(from, remote(text))
	}
}

func (s *survey) pairSources(from string, sources types.KvPairSources) {
	for _, source := range sources.FileSources {
		if _, name, keyed := strings.Cut(source, "="); keyed && !urlPattern().MatchString(source) {
			source = name
		}
		s.read(from, source)
	}
	s.read(from, sources.EnvSources...)
	s.read(from, sources.EnvSource)
}

func remote(name string) error {
	name, _, _ = strings.Cut(name, "\n")
	if parsed, err := url.Parse(name); err == nil && parsed.User != nil {
		parsed.User = nil
		name = parsed.String()
	}
	name, _, _ = strings.Cut(name, "?")
	return fmt.Errorf("%s is remote, and Kustomize may not fetch; copy it into the repository or deploy it as a source of its own", name)
}

// missing adds a fix to the error of a file that is not there.
func missing(err error, fix string) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; %s", err, fix)
	}
	return err
}
