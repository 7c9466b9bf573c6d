package kustomize

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// maxMounts is how many other repositories, at one revision each, a build may draw on.
const maxMounts = 200

// These are wider than what Kustomize takes for a URL and for a repository.
var (
	urlPattern        = lazy.Regexp(`^(?i:https?:|[a-z][a-z0-9+.-]*://)`)
	repositoryPattern = lazy.Regexp(`^(?is:git::|github\.com[/:]|[a-z][a-z0-9-]*@.*[/:])`)
	// hostPattern cuts a repository's URL after its host.
	hostPattern = lazy.Regexp(`^(?i:git::)?((?i:https?|ssh)://[^/]+/|[A-Za-z][\w-]*@[^/:]+[/:]|(?i:github\.com)[/:])(.*)$`)
)

func isURL(name string) bool { return urlPattern().MatchString(name) }

func isRemote(name string) bool { return isURL(name) || repositoryPattern().MatchString(name) }

// remoteEntry fetches an entry that may be a file or a base, and renames it to where it then is.
// Kustomize tries each URL as a file first; this does so only where the URL leaves it in doubt.
func (s *survey) remoteEntry(from string, name *string) (string, tree.Kind) {
	base, err := parseBase(*name)
	isFile, inDoubt := looksLikeFile(*name, err == nil)
	if inDoubt {
		data, err := s.scope.FetchFile(s.ctx, *name)
		_, unparsed := manifest.Parse("", data)
		isFile = err == nil && unparsed == nil
	}
	if isFile {
		if !s.remoteFile(from, name) {
			return "", ""
		}
		return path.Join(path.Dir(from), *name), tree.Regular
	}
	if err != nil {
		s.fail(from, fmt.Errorf("%s %w", shown(*name), err))
		return "", ""
	}
	dir := s.repository(from, base)
	if dir == "" {
		return "", ""
	}
	target, kind := s.stat(from, path.Join(dir, base.Dir()))
	if kind == tree.Regular {
		s.fail(from, fmt.Errorf("%s is a file, and Kustomize takes only directories from git; give its raw URL", base))
		return "", ""
	}
	*name = relative(from, target)
	return target, kind
}

func looksLikeFile(name string, mayBeBase bool) (isFile, inDoubt bool) {
	address, err := url.Parse(name)
	if err != nil || address.Scheme != "https" && address.Scheme != "http" {
		return false, false
	}
	holds := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(address.Path+"/", part) })
	}
	isForge := slices.Contains([]string{"github.com", "gitlab.com", "bitbucket.org"}, address.Host)
	hasRevision := address.Query().Has("ref") || address.Query().Has("version")
	switch {
	case !mayBeBase, manifest.HasExtension(address.Path), address.Host == "raw.githubusercontent.com":
		return true, false
	case holds("//", ".git/", "/_git/"):
		return false, false
	}
	return false, holds("/raw/", "/releases/") || !isForge && !hasRevision
}

// parseBase reads a URL as Kustomize's documentation of remote targets describes.
func parseBase(name string) (render.Source, error) {
	name, rawQuery, _ := strings.Cut(name, "?")
	match := hostPattern().FindStringSubmatch(name)
	if match == nil {
		return render.Source{}, errors.New("is remote, and only https, http and ssh are fetched")
	}
	host, rest := match[1], match[2]
	if strings.EqualFold(host[:len(host)-1], "github.com") {
		host = "https://github.com/"
	}
	// The repository ends at a marker, or else after its owner and name.
	end := 0
	if at := strings.Index(rest, "_git/"); at >= 0 {
		repository, _, _ := strings.Cut(rest[at+len("_git/"):], "/")
		end = at + len("_git/") + len(repository)
	} else if at := strings.Index(rest, "//"); at >= 0 {
		end = at
	} else if at := strings.Index(rest, ".git"); at >= 0 {
		end = at + len(".git")
	} else if parts := strings.SplitN(rest, "/", 3); len(parts) > 1 {
		end = len(parts[0]) + len("/") + len(parts[1])
	}
	query, _ := url.ParseQuery(rawQuery) // Kustomize passes over one that is malformed.
	base := render.Source{
		RepoURL: host + rest[:end], Path: rest[end:], TargetRevision: cmp.Or(query.Get("ref"), query.Get("version")),
	}
	if end == 0 || base.Dir() == ".." || strings.HasPrefix(base.Dir(), "../") {
		return base, errors.New("is remote, and names no directory of a repository; write URL//PATH?ref=REVISION")
	}
	return base, nil
}

// repository returns the directory at which a base's repository appears, or "" after trouble.
func (s *survey) repository(from string, base render.Source) string {
	whole := render.Source{RepoURL: base.RepoURL, TargetRevision: base.TargetRevision}
	if dir, ok := s.repositories[whole]; ok {
		return dir
	}
	m := mount{files: s.scope.Files, restricted: true}
	if !s.request.Itself.Holds(base) {
		fetched, err := s.scope.Fetch(s.ctx, base)
		if err != nil {
			s.fail(from, base.Blame(err))
			return ""
		}
		m.files, m.remote = fetched.Files, whole
		if note := whole.CameTo(fetched); note != "" {
			s.output.Notes = append(s.output.Notes, note)
		}
	}
	s.repositories[whole] = s.attach(from, m)
	return s.repositories[whole]
}

func (s *survey) attach(from string, m mount) string {
	if len(s.disk.mounts) > maxMounts {
		s.fail(from, fmt.Errorf("the build has more than %d remote or repeated bases; split it", maxMounts))
		return ""
	}
	return s.disk.attach(m)
}

// remoteFile fetches a file, and renames it to its copy.
func (s *survey) remoteFile(from string, name *string) bool {
	data, err := s.scope.FetchFile(s.ctx, *name)
	if err != nil {
		s.fail(from, err)
		return false
	}
	// A generator takes its key from the last part of the name.
	*name = s.disk.put(from, path.Base(shown(*name)), madeFile{data: data, from: from, label: shown(*name)})
	return true
}

// shown is a URL without its login and query.
func shown(name string) string {
	name, _, _ = strings.Cut(name, "\n")
	name, _, _ = strings.Cut(name, "?")
	return render.Source{RepoURL: name}.String()
}
