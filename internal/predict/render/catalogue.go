package render

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// ParseCatalogue reads where a catalogue of schemas is: in git at URL[//PATH][@REVISION], in a directory of this
// machine if the path is absolute, and otherwise in the repository being checked.
func ParseCatalogue(text string) (Source, error) {
	source, err := ParseSource(text)
	switch {
	case err != nil:
		return source, err
	case filepath.IsAbs(text) && manifest.HasExtension(text):
		return Source{RepoURL: DirectoryScheme + filepath.Dir(text), Path: filepath.Base(text)}, nil
	case filepath.IsAbs(text):
		return Source{RepoURL: DirectoryScheme + filepath.Clean(text)}, nil
	case source.Kind() == Registry:
		return source, fmt.Errorf("%s is in a registry; give a directory or a git URL", source)
	case source.Chart != "":
		source.RepoURL, source.Chart = strings.TrimSuffix(source.RepoURL, "/")+"/"+source.Chart, ""
	}
	return source, nil
}

// Directories returns those of this machine that a fetcher must be told of to reach the sources.
func Directories(sources []Source) (dirs []string) {
	for _, source := range sources {
		if dir, isLocal := strings.CutPrefix(source.RepoURL, DirectoryScheme); isLocal {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
