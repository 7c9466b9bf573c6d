package pins

import (
	"cmp"
	"slices"
	"strings"
)

// pinKeys are what the keys of each kind's pins end in.
var pinKeys = map[kind][]string{
	image:    {"tag", "imageversion"},
	chart:    {"chartversion", "targetrevision", "semver"},
	commit:   {"tag", "revision", "ref", "commit", "sha"},
	anything: {"tag", "version", "revision"},
}

// versionKeys are what a key has in it if its value may stand for a release.
var versionKeys = []string{"tag", "version", "revision", "release", "image", "build", "commit"}

// neutralKeys say nothing of whose field is below them.
var neutralKeys = []string{
	"", "image", "images", "new", "spec", "values", "valuesobject", "global", "helm", "parameters", "source", "sources",
	"chart", "ref", "git", "target", "app", "application", "deploy", "deployment", "container", "docker", "oci",
}

// remarkKeys hold what is said about a thing.
var remarkKeys = []string{"labels", "annotations", "commonlabels", "podlabels", "podannotations", "description"}

func isRemark(use field) bool {
	return slices.ContainsFunc(use.path(), func(key string) bool { return slices.Contains(remarkKeys, plainKey(key)) })
}

// likenessOfField judges a field whose whole value is one of the revision's.
func (s swap) likenessOfField(use field) likeness {
	key := plainKey(use.key)
	ending := slices.IndexFunc(pinKeys[s.kind], func(end string) bool { return strings.HasSuffix(key, end) })
	ownership, owned := s.ownerOf(use)
	switch {
	case use.parent == nil:
		return unrelated
	case isRemark(use):
		return versionLike
	case hash.MatchString(use.value):
		return sure
	case ending >= 0 && owned && s.isNeutral(strings.TrimSuffix(key, pinKeys[s.kind][ending])):
		return ownership
	case ending >= 0:
		return s.likenessOfPlace(use, strings.TrimSuffix(key, pinKeys[s.kind][ending]))
	// A version is a pin only where something says of what.
	case (key == "version" || key == "tag") && owned:
		return ownership
	case key == "version" && s.isKindOfKey(use.parentKey()), key == plainKey(s.name), key == plainKey(s.name)+"version":
		return s.likenessOfPlace(use, "")
	case use.holdsAnchor && (strings.HasPrefix(use.key, "x-") || strings.IndexAny(use.key, "._") == 0),
		slices.ContainsFunc(versionKeys, func(part string) bool { return strings.Contains(key, part) }):
		return versionLike
	}
	return unrelated
}

func (s swap) isKindOfKey(key string) bool {
	return s.kind == image && plainKey(key) == "image" || s.kind == chart && plainKey(key) == "chart"
}

// ownerOf judges by the field beside this one that names an image, a chart or a repository, if there is one.
func (s swap) ownerOf(use field) (likeness, bool) {
	key := plainKey(use.key)
	chartName := use.sibling("chart")
	if key == "version" && use.parentKey() == "dependencies" || use.parentKey() == "helmCharts" {
		chartName = use.sibling("name")
	}
	if chartName != "" && (s.kind == chart || key != "tag") {
		if s.kind != chart && s.kind != anything {
			return unrelated, true
		}
		// A chart's source may be only the repository that it is in.
		return max(s.owns(chartName), min(s.owns(use.sibling("repourl", "repository", "repo")), possible)), true
	}
	name := use.sibling("newname", "repository", "imagerepository", "image", "imagename", "repo", "repourl")
	if s.kind == image && strings.HasPrefix(name, "http") && strings.Contains(name, "://") {
		// The address of a git or chart repository leaves it open whose tag this is.
		return versionLike, true
	}
	if name == "" && (key == "newtag" || plainKey(use.parentKey()) == "image") {
		name = use.sibling("name")
	}
	if name == "" && use.parentKey() == "ref" {
		name = use.parent.sibling("url")
	}
	if name == "" {
		return unrelated, false
	}
	if registry := use.sibling("registry"); registry != "" {
		name = registry + "/" + name
	}
	if ofImage := strings.HasSuffix(key, "tag") && use.parentKey() != "ref"; ofImage && s.kind == chart {
		return unrelated, true
	}
	return s.owns(name), true
}

// likenessOfPlace judges by the keys above a field, and by what its own starts with.
func (s swap) likenessOfPlace(use field, prefix string) likeness {
	for _, key := range slices.Backward(append(use.parent.path(), prefix)) {
		if key = strings.TrimSuffix(plainKey(key), "image"); slices.Contains(neutralKeys, key) {
			continue
		}
		if s.isCalled(key) {
			return sure
		}
		return possible
	}
	return sure
}

func (s swap) isNeutral(prefix string) bool {
	return slices.Contains(neutralKeys, prefix) || s.isCalled(cmp.Or(strings.TrimSuffix(prefix, "image"), prefix))
}
