package bundle

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// builder is the tool that makes objects of an input.
type builder string

const (
	plain     builder = ""
	kustomize builder = "Kustomize"
	helm      builder = "Helm"
)

// builderOf returns the tool that takes over a directory with a file of this name.
func builderOf(fileName string) builder {
	switch {
	case slices.Contains(render.KustomizationNames(), fileName):
		return kustomize
	case fileName == render.ChartFile:
		return helm
	}
	return plain
}

// input is a manifest, or the file that makes its directory a kustomization or a chart.
type input struct {
	file    string
	builder builder
}

// survey lists the inputs below a path.
type survey struct {
	files  *tree.Tree
	inputs []input
	// hidden are the directories that were left out for their names.
	hidden []string
	// seen holds resolved paths, so that what symlinks lead to is read once.
	seen map[string]bool
}

func (s *survey) visit(name string, entry tree.Entry) error {
	resolved, err := s.files.Resolve(name)
	if err != nil || s.seen[resolved] {
		return err
	}
	if s.seen[resolved] = true; len(s.seen) > maxFiles {
		return fmt.Errorf("more than %d files and directories; %s", maxFiles, narrowThePath)
	}
	if entry.Kind == tree.Regular {
		s.inputs = append(s.inputs, input{file: name, builder: builderOf(path.Base(name))})
		return nil
	}
	entries, err := s.files.ReadDir(name)
	if err != nil {
		return err
	}
	// As for Argo CD, a kustomization outranks a chart beside it.
	for _, wanted := range []builder{kustomize, helm} {
		for _, entry := range entries {
			if builderOf(entry.Name) == wanted {
				s.inputs = append(s.inputs, input{file: path.Join(resolved, entry.Name), builder: wanted})
				return nil
			}
		}
	}
	for _, entry := range entries {
		if err := s.consider(path.Join(name, entry.Name), entry); err != nil {
			return err
		}
	}
	return nil
}

func (s *survey) consider(name string, entry tree.Entry) error {
	if entry.Kind == tree.Symlink {
		target, err := s.files.Stat(name)
		// A link that leads nowhere may have been meant for policies, unless its name says otherwise.
		if err != nil && (path.Ext(name) == "" || manifest.HasExtension(name)) {
			return err
		}
		entry.Kind = target.Kind
	}
	switch {
	case entry.Kind == "", entry.Kind == tree.Regular && !manifest.HasExtension(name):
		return nil
	case entry.Kind != tree.Regular && strings.HasPrefix(entry.Name, "."):
		// Test suites keep deliberately partial policies in these. A mounted ConfigMap keeps
		// copies in those that start with two dots.
		if entry.Name != ".github" && !strings.HasPrefix(entry.Name, "..") {
			s.hidden = append(s.hidden, name)
		}
		return nil
	}
	return s.visit(name, entry)
}
