package pins

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// kind is what sort of thing a revision is, which says what its fields are called.
type kind int

const (
	anything kind = iota
	image
	chart
	commit
)

// swap is how one revision differs between two releases.
type swap struct {
	name, target string
	kind         kind
	// source is an image's "host/path", or else the revision's source. It may be empty.
	source string
	// movedTo is set if the other release has the image in another repository.
	movedTo string
	// values maps each id and tag to what takes its place: "" if the other release has nothing of the sort.
	values map[string]string
	// digest is the image's, and other the image that takes its place.
	digest string
	other  resource.Image
}

var (
	// word is what a value is bounded by. The first form keeps a digest whole.
	word = regexp.MustCompile(`sha(?:256|512):[0-9a-f]+|[\w.+-]+`)
	// hash is an id that nothing else can have by chance.
	hash = regexp.MustCompile(`^(?:sha(?:256|512):[0-9a-f]+|[0-9a-f]{40,64})$`)
)

func swapsBetween(from, to *resource.Release) (swaps []swap) {
	for _, newer := range from.Config.Revisions {
		older, found := to.Config.Revisions.Named(newer.Name)
		if !found {
			continue
		}
		s := swap{name: newer.Name, target: from.Config.TargetName, kind: kindOf(newer), source: newer.Source}
		if s.kind == image {
			s.betweenImages(newer.Image(), older.Image())
		} else {
			s.values = pairTags(newer.Tags(), older.Tags())
			s.values[newer.ID] = older.ID
		}
		swaps = append(swaps, s)
	}
	return swaps
}

func kindOf(revision resource.Revision) kind {
	switch {
	case revision.IsImage() || revision.Type == "" && revision.Name == "image":
		return image
	case strings.HasSuffix(revision.Type, "chart") || revision.Type == "" && revision.Name == "chart":
		return chart
	case revision.Type == resource.RevisionGit || revision.Repository() != "":
		return commit
	}
	return anything
}

func (s *swap) betweenImages(newer, older resource.Image) {
	s.source, s.digest, s.other, s.values = newer.Repository, newer.Digest, older, pairTags(newer.Tags, older.Tags)
	if newer.Repository != older.Repository && newer.Repository != "" {
		s.movedTo = older.Repository
	}
	if newer.Digest != "" {
		s.values[newer.Digest] = older.Digest
	}
	if len(s.values) == 0 && len(newer.Tags) > 0 {
		// An image that stays can still make a field ambiguous.
		s.values[newer.Tags[0]] = newer.Tags[0]
	}
}

// pairTags pairs tags by position. One that both sides have, such as latest, pins nothing.
func pairTags(newer, older []string) map[string]string {
	only := func(tags, others []string) []string {
		return slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return slices.Contains(others, tag) })
	}
	pairs, counterparts := map[string]string{}, only(older, newer)
	for i, tag := range only(newer, older) {
		if pairs[tag] = ""; i < len(counterparts) {
			pairs[tag] = counterparts[i]
		}
	}
	return pairs
}

// isIn reports whether a text has one of the revision's values as a word, or its hash anywhere.
func (s swap) isIn(text string) bool {
	for value := range s.values {
		if !strings.Contains(text, value) {
			continue
		}
		if hash.MatchString(value) || word.FindString(value) != value {
			return true
		}
		if slices.Contains(word.FindAllString(text, -1), value) {
			return true
		}
	}
	return false
}

// isCalled reports whether a key or a bare name is one that people would give this revision.
func (s swap) isCalled(name string) bool {
	name = plainKey(name)
	return name != "" && slices.Contains([]string{plainKey(s.name), plainKey(s.target), plainKey(baseOf(s.source))}, name)
}

// owns says how sure it is that the name of an image, a chart or a repository is that of this revision.
func (s swap) owns(name string) likeness {
	called := s.isCalled(baseOf(name))
	if s.kind != image || s.source == "" {
		switch {
		case called || s.source != "" && trimAddress(name) == trimAddress(s.source):
			return sure
		case s.source == "":
			return possible
		}
		return unrelated
	}
	repository, err := resource.ImageRepository(strings.TrimPrefix(name, "oci://"))
	_, ourPath, _ := strings.Cut(s.source, "/")
	switch {
	// A name may leave its registry to another field.
	case repository == s.source || strings.HasSuffix(s.source, "/"+name):
		return sure
	// A mirror, a name that a tool replaces, or a template.
	case strings.HasSuffix(name, "/"+ourPath) || called && (err != nil || !strings.Contains(name, "/")):
		return possible
	}
	return unrelated
}

func trimAddress(address string) string {
	if _, rest, hasScheme := strings.Cut(address, "://"); hasScheme {
		address = rest
	}
	return strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(address, "/"), ".git"))
}

func baseOf(address string) string { return path.Base("/" + trimAddress(address)) }

var keySeparators = strings.NewReplacer("-", "", "_", "", "/", "")

// plainKey makes imageTag, image_tag and IMAGE-TAG the same.
func plainKey(key string) string { return keySeparators.Replace(strings.ToLower(key)) }
