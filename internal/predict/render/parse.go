package render

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"
)

// ParseSource reads a source from one line, in the form that String writes:
//
//	charts/app                               a path
//	https://host/org/repo.git//path@revision a git repository, known by .git, // or a scheme other than http
//	https://host/charts/name@version         a chart in a Helm repository
//	oci://host/path/name@version             a chart in a registry; also name:version and name@sha256:...
func ParseSource(text string) (Source, error) {
	scheme, rest, hasScheme := strings.Cut(text, "://")
	if text == "" {
		return Source{}, errors.New("the source is empty; give a path or a URL")
	}
	if !hasScheme && !strings.HasPrefix(text, "git@") {
		return Source{Path: text}, nil
	}
	if hasScheme {
		scheme += "://"
	} else {
		scheme, rest = "", text
	}
	host, location, _ := strings.Cut(rest, "/")
	location, revision, _ := strings.Cut(location, "@")
	location, dir, hasDir := strings.Cut(location, "//")
	source := Source{RepoURL: strings.TrimSuffix(scheme+host+"/"+location, "/"), TargetRevision: revision}
	isHTTP := scheme == "http://" || scheme == "https://"
	if _, err := url.Parse(source.RepoURL); location == "" || hasScheme && err != nil {
		const forms = "URL.git//PATH@REVISION, URL/CHART@VERSION or oci://HOST/CHART@VERSION"
		withoutLogin := scheme + host[strings.LastIndexByte(host, '@')+1:]
		return Source{}, fmt.Errorf("%q names no repository or chart; write %s", withoutLogin, forms)
	}
	if scheme != "oci://" && (!isHTTP || hasDir || strings.HasSuffix(location, ".git")) {
		source.Path = dir
		return source, nil
	}
	location = strings.TrimSuffix(location, "/")
	source.RepoURL, source.Chart = strings.TrimSuffix(scheme+host+"/"+path.Dir(location), "/."), path.Base(location)
	if name, tag, tagged := strings.Cut(source.Chart, ":"); tagged {
		source.Chart = name
		if revision == "" {
			source.TargetRevision = tag
		}
	}
	return source, nil
}
