package kustomize

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// locate returns the path of a name that a file gives, or "" if it leaves that file's repository.
func (s *survey) locate(from, name string) string {
	dir, within := s.disk.split(from)
	target := path.Join(path.Dir(within), name)
	other, _ := s.disk.split(target)
	if path.IsAbs(name) || other != "" || target == ".." || strings.HasPrefix(target, "../") {
		s.fail(from, fmt.Errorf("%s %w; use a relative path inside it", name, tree.ErrOutside))
		return ""
	}
	return path.Join(dir, target)
}

// relative returns the name by which a file reaches a path.
func relative(from, target string) string {
	return "./" + strings.Repeat("../", strings.Count(from, "/")) + target
}

// read returns the path and content of a named file, or "" after trouble and for an empty name.
// The name of a remote file becomes that of its copy.
func (s *survey) read(from string, name *string) (string, []byte) {
	if *name == "" || isURL(*name) && !s.remoteFile(from, name) {
		return "", nil
	}
	target := s.locate(from, *name)
	if target == "" {
		return "", nil
	}
	m, _ := s.disk.at(target)
	data, err := s.disk.ReadFile(target)
	if err == nil {
		err = s.mayLoad(from, target)
	}
	if err != nil {
		s.fail(from, missing(m.blame(err), "add it or remove it from the list"))
		return "", nil
	}
	return target, data
}

// mayLoad applies Kustomize's restriction, which it does not know to apply to what it takes for local.
func (s *survey) mayLoad(from, target string) error {
	m, _ := s.disk.at(from)
	resolved, err := s.disk.resolve(target)
	dir := path.Dir(from)
	if err != nil || !m.restricted || dir == "." || strings.HasPrefix(resolved, dir+"/") {
		return err
	}
	err = fmt.Errorf("%s is not in or below %s, so Kustomize refuses to load it; move it there", target, dir)
	if mounted, _ := s.disk.split(from); mounted != "" || !s.request.MayBeUnrestricted {
		return err
	}
	s.output.Warnings = append(s.output.Warnings, render.Failure(render.RuleLoadRestrictor, err).At(from, 0))
	s.request.Unrestricted = true
	return nil
}

// parsed is read for a file that Kustomize will parse.
func (s *survey) parsed(from string, name *string) string {
	target, data := s.read(from, name)
	if err := manifest.WithinLimits(target, data); err != nil {
		s.keep(err)
		return ""
	}
	return target
}

func (s *survey) patch(from string, name *string) {
	if file := s.parsed(from, name); file != "" {
		s.output.Inputs = append(s.output.Inputs, file)
	}
}

func (s *survey) pathOrPatch(from string, text *string) {
	if isURL(*text) || !isInline(*text) {
		s.patch(from, text)
	}
}

func (s *survey) pairSources(from string, sources *types.KvPairSources) {
	for i, source := range sources.FileSources {
		key, name := "", source
		if before, after, keyed := strings.Cut(source, "="); keyed {
			key, name = before+"=", after
		}
		s.read(from, &name)
		sources.FileSources[i] = key + name
	}
	for i := range sources.EnvSources {
		s.read(from, &sources.EnvSources[i])
	}
	s.read(from, &sources.EnvSource)
}

// blame says which other repository an error is about.
func (m mount) blame(err error) error {
	if err == nil || m.remote.RepoURL == "" {
		return err
	}
	return fmt.Errorf("in %s, %w", m.remote, err)
}

// missing adds a fix to the error of a file that is not there.
func missing(err error, fix string) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; %s", err, fix)
	}
	return err
}
