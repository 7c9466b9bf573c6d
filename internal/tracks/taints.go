package tracks

import (
	"context"
	"slices"
	"strings"
)

// taintMarkers returns the tags that taint a release by its name. 1.2.3 and v1.2.3 are one release.
func (s Scheme) taintMarkers(tag string) []string {
	markers := s.TagsOf(tag)
	for i := range markers {
		markers[i] += taintSuffix
	}
	return markers
}

// taintedByName reports whether a release has a marker of its own that is in force.
func (l *listing) taintedByName(ctx context.Context, tag string) (bool, error) {
	for _, marker := range l.scheme.taintMarkers(tag) {
		if digest, err := l.digest(ctx, marker); digest != "" || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// taintedImages maps the digest of each tainted image to its markers. A marker taints the image that it
// is on, and also the one that its release is on now. It costs two requests for each marker.
func (l *listing) taintedImages(ctx context.Context) (map[string][]string, error) {
	if l.taints != nil {
		return l.taints, nil
	}
	namesOf := func(marker string) []string {
		return append([]string{marker}, l.scheme.TagsOf(strings.TrimSuffix(marker, taintSuffix))...)
	}
	var wanted []string
	for _, marker := range l.taintTags {
		wanted = append(wanted, namesOf(marker)...)
	}
	if err := l.readDigests(ctx, wanted); err != nil {
		return nil, err
	}
	l.taints = map[string][]string{}
	for _, marker := range l.taintTags {
		for _, tag := range namesOf(marker) {
			digest := l.digests[tag]
			if l.digests[marker] != "" && digest != "" && !slices.Contains(l.taints[digest], marker) {
				l.taints[digest] = append(l.taints[digest], marker)
			}
		}
	}
	return l.taints, nil
}

// taintedAs returns a name under which the image of a tag is tainted, or "".
func (l *listing) taintedAs(ctx context.Context, tag string) (string, error) {
	taints, err := l.taintedImages(ctx)
	if len(taints) == 0 {
		return "", err
	}
	digest, err := l.digest(ctx, tag)
	if len(taints[digest]) == 0 {
		return "", err
	}
	return strings.TrimSuffix(taints[digest][0], taintSuffix), nil
}

// taintedNames lists the names whose markers are in force. It follows taintedImages.
func (l *listing) taintedNames() []string {
	names := []string{}
	for _, marker := range l.taintTags {
		if l.digests[marker] != "" {
			names = append(names, strings.TrimSuffix(marker, taintSuffix))
		}
	}
	slices.Sort(names)
	return names
}
