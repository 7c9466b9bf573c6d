package appset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/gobwas/glob"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

func (e *expansion) git(ctx context.Context, spec map[string]any) ([]parameters, error) {
	patterns, find := manifest.Maps(spec, "directories"), findDirectories
	ofFiles := len(patterns) == 0
	if ofFiles {
		patterns, find = manifest.Maps(spec, "files"), e.findFiles
	}
	if len(patterns) == 0 || manifest.String(spec, "repoURL") == "" {
		return nil, errors.New("a git generator needs a repoURL, and directories or files; add them")
	}
	source := render.Source{
		RepoURL: manifest.String(spec, "repoURL"), TargetRevision: manifest.String(spec, "revision"),
		Path: fixedPart(manifest.String(patterns[0], "path")),
	}
	fetched, err := e.scope.Fetch(ctx, source)
	if err != nil {
		return nil, err
	}
	excluded := map[string]bool{}
	for _, pattern := range patterns {
		matches, err := find(fetched.Files, manifest.String(pattern, "path"))
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			excluded[match] = excluded[match] || pattern["exclude"] == true
		}
	}
	var sets []parameters
	for _, source.Path = range slices.Sorted(maps.Keys(excluded)) {
		e.output.Matched = append(e.output.Matched, source)
		if excluded[source.Path] {
			continue
		}
		found, err := e.parametersAt(fetched.Files, source.Path, ofFiles, spec)
		if err != nil {
			return nil, err
		}
		sets = append(sets, found...)
	}
	return sets, nil
}

// fixedPart is the directory that all of a pattern's matches are in.
func fixedPart(pattern string) string {
	base, _ := doublestar.SplitPattern(path.Clean(strings.TrimLeft(pattern, "/")))
	return base
}

// findDirectories matches one level for each of the pattern's, so that ** is no more than *.
func findDirectories(files *tree.Tree, pattern string) ([]string, error) {
	if _, err := path.Match(pattern, ""); err != nil {
		return nil, fmt.Errorf("%q is not a valid pattern; correct it", pattern)
	}
	return walk(files, pattern, func(name string, entry tree.Entry) (bool, error) {
		if entry.Kind != tree.Directory || strings.HasPrefix(entry.Name, ".") {
			return false, fs.SkipDir
		}
		if strings.Count(name, "/") < strings.Count(pattern, "/") {
			return false, nil
		}
		matches, _ := path.Match(pattern, name)
		return matches, fs.SkipDir
	})
}

// findFiles matches as `git ls-files` does, where * crosses directories, unless globs are strict.
func (e *expansion) findFiles(files *tree.Tree, pattern string) ([]string, error) {
	clean := path.Clean(strings.TrimLeft(pattern, "/"))
	greedy, err := glob.Compile(strings.NewReplacer("{", `\{`, "}", `\}`).Replace(clean))
	if err != nil {
		return nil, fmt.Errorf("%q is not a valid pattern; correct it", pattern)
	}
	return walk(files, clean, func(name string, entry tree.Entry) (bool, error) {
		if e.StrictGlobs {
			return entry.Kind != tree.Directory && doublestar.MatchUnvalidated(clean, name), nil
		}
		return entry.Kind != tree.Directory && (greedy.Match(name) || strings.HasPrefix(name, clean+"/")), nil
	})
}

func walk(files *tree.Tree, pattern string, match func(string, tree.Entry) (bool, error)) ([]string, error) {
	var matches []string
	err := files.Walk(fixedPart(pattern), func(name string, entry tree.Entry) error {
		matched, err := match(name, entry)
		if matched {
			matches = append(matches, name)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return matches, err
}

func (e *expansion) parametersAt(
	files *tree.Tree, name string, isFile bool, spec map[string]any,
) ([]parameters, error) {
	contents, dir := []map[string]any{nil}, name
	if isFile {
		var err error
		if contents, err = readParameters(files, name); err != nil {
			return nil, err
		}
		dir = path.Dir(name)
	}
	location := map[string]any{"basename": path.Base(dir), "basenameNormalized": normalize(path.Base(dir))}
	if isFile {
		location["filename"], location["filenameNormalized"] = path.Base(name), normalize(path.Base(name))
	}
	sets := make([]parameters, len(contents))
	for i, content := range contents {
		sets[i] = e.shape(content)
		maps.Copy(sets[i], e.pathParameters(manifest.String(spec, "pathParamPrefix"), dir, maps.Clone(location)))
		if err := e.addValues(sets[i], spec); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

func (e *expansion) pathParameters(prefix, dir string, location map[string]any) parameters {
	segments := strings.Split(dir, "/")
	set, key := parameters{"path": location}, "path"
	if prefix != "" {
		set, key = parameters{prefix: set}, prefix+".path"
	}
	if e.templates.goSyntax {
		location["path"], location["segments"] = dir, segments
		return set
	}
	set = e.shape(set)
	set[key] = dir
	for i, segment := range segments {
		set[fmt.Sprintf("%s[%d]", key, i)] = segment
	}
	return set
}

// readParameters reads a file that holds one set or a list of them.
func readParameters(files *tree.Tree, name string) ([]map[string]any, error) {
	data, err := files.ReadFile(name)
	if err != nil {
		return nil, err
	}
	documents, err := manifest.Documents(name, data)
	if err != nil || len(documents) == 0 {
		return []map[string]any{nil}, err
	}
	items, isList := documents[0].Value.([]any)
	if !isList {
		items = []any{documents[0].Value}
	}
	sets := make([]map[string]any, len(items))
	for i, item := range items {
		if sets[i], _ = item.(map[string]any); sets[i] == nil {
			return nil, fmt.Errorf("%s holds neither a map nor a list of maps; correct it or narrow the pattern", name)
		}
	}
	return sets, nil
}
