package pins

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// likeness is how much a field that holds a value of the release looks like its pin.
type likeness int

const (
	// unrelated is a port, say, or another image's tag.
	unrelated likeness = iota
	// versionLike only tells of a version, as a label does.
	versionLike
	// possible is the right sort of field, and nothing says whose.
	possible
	sure
)

// replacement puts a text in place of the one at an offset of a scalar's value.
type replacement struct {
	offset   int
	old, new string
}

// match is what one revision makes of one field.
type match struct {
	likeness     likeness
	revision     string
	replacements []replacement
	// problem says why the field cannot be changed, if it is a pin.
	problem string
}

func (m match) changes() bool {
	return m.problem != "" || slices.ContainsFunc(m.replacements, func(r replacement) bool { return r.old != r.new })
}

// bestMatch asks each revision about a field. It returns false if the field holds a value of none.
func bestMatch(use field, swaps []swap, named []string) (best match, holds bool) {
	for _, s := range swaps {
		m, found := s.match(use)
		if !found {
			continue
		}
		m.revision = s.name
		switch {
		case !holds || m.likeness > best.likeness:
			best = m
		case m.likeness == best.likeness:
			best = best.with(m)
		}
		holds = true
	}
	switch {
	case slices.Contains(named, use.name()):
		best.likeness = sure
	case len(named) > 0:
		best.likeness = min(best.likeness, versionLike)
	}
	return best, holds
}

// with joins what two revisions make of one field.
func (m match) with(other match) match {
	for _, r := range other.replacements {
		i := slices.IndexFunc(m.replacements, func(own replacement) bool {
			return own.offset < r.offset+len(r.old) && r.offset < own.offset+len(own.old)
		})
		if i < 0 {
			m.replacements = append(m.replacements, r)
		} else if m.replacements[i] != r {
			m.problem = fmt.Sprintf("could be the revision %s or the revision %s", m.revision, other.revision)
		}
	}
	m.problem = cmp.Or(m.problem, other.problem)
	return m
}

// reference finds names of images, with their tags and digests, and queries such as ?ref=v1.
var reference = regexp.MustCompile(
	`([\w.:/-]*\w):(\w[\w.-]*)(?:@(sha\d+:[0-9a-f]+))?(?:[^\w/@:+.-]|$)|([\w.:/-]+)\?(?:ref|version)=([\w.+/-]+)`)

func (s swap) match(use field) (m match, found bool) {
	if counterpart, whole := s.values[use.value]; whole {
		m.likeness = s.likenessOfField(use)
		m.add(0, use.value, counterpart)
		if pinned := use.sibling("digest", "sha"); s.kind == image && pinned != "" && pinned != s.digest {
			m.problem = "stands beside a digest that the release does not record"
		}
		return m, true
	}
	for _, at := range reference.FindAllStringSubmatchIndex(use.value, -1) {
		s.matchReference(use, at, &m)
	}
	s.matchHashes(use.value, &m)
	if len(strings.Fields(use.value)) > 1 {
		// It may be a command, and it may be prose.
		m.likeness = min(m.likeness, possible)
	}
	if isRemark(use) {
		m.likeness = min(m.likeness, versionLike)
	}
	return m, len(m.replacements) > 0
}

func (s swap) matchReference(use field, at []int, m *match) {
	part := func(n int) string { return use.value[max(at[2*n], 0):max(at[2*n+1], 0)] }
	if counterpart, ours := s.values[part(5)]; ours {
		address, _, _ := strings.Cut(trimAddress(part(4)), "//")
		if likeness := s.owns(address); likeness > unrelated {
			m.likeness = max(m.likeness, likeness)
			m.add(at[10], part(5), counterpart)
		}
		return
	}
	name, tag, digest := part(1), part(2), part(3)
	newTag, tagIsOurs := s.values[tag]
	likeness := s.owns(name)
	if digest != "" && digest == s.digest {
		likeness = sure
	} else if !tagIsOurs || likeness == unrelated || !s.mayBeNamedIn(use, name) {
		return
	}
	m.likeness = max(m.likeness, likeness)
	old := ":" + tag
	if digest != "" {
		old += "@" + digest
	}
	var becomes string
	switch {
	case tagIsOurs && newTag == tag:
		becomes = old
	case newTag == "" && s.other.Digest == "" && len(s.other.Tags) > 0:
		becomes = ":" + s.other.Tags[0]
	case newTag == "" && s.other.Digest == "":
		becomes = ""
	case newTag == "" && tagIsOurs:
		becomes = "@" + s.other.Digest
	case digest != "" && s.other.Digest != "":
		becomes = ":" + cmp.Or(newTag, tag) + "@" + s.other.Digest
	default:
		// A digest that stayed would outrank the tag.
		becomes = ":" + newTag
	}
	m.add(at[4]-1, old, becomes)
	if s.movedTo != "" {
		m.problem = "would have to name the repository " + s.movedTo
	}
}

// mayBeNamedIn tells an image or a chart from an address such as web:80.
func (s swap) mayBeNamedIn(use field, name string) bool {
	if scheme, _, isAddress := strings.Cut(name, "://"); isAddress || s.kind == chart {
		return scheme == "oci" || scheme == "docker"
	}
	path := use.path()
	return strings.Contains(name, "/") || len(path) > 0 && strings.Contains(plainKey(path[len(path)-1]), "image")
}

// matchHashes finds the commits and digests that no reference has taken.
func (s swap) matchHashes(text string, m *match) {
	for _, value := range slices.Sorted(maps.Keys(s.values)) {
		for from := 0; hash.MatchString(value) && strings.Contains(text[from:], value); {
			offset := from + strings.Index(text[from:], value)
			from = offset + len(value)
			taken := func(r replacement) bool { return r.offset <= offset && offset < r.offset+len(r.old) }
			longer := from < len(text) && strings.ContainsRune("0123456789abcdef", rune(text[from]))
			if !longer && !slices.ContainsFunc(m.replacements, taken) {
				m.likeness = sure
				m.add(offset, value, s.values[value])
			}
		}
	}
}

// writable is what can stand in a scalar of any style without being escaped.
var writable = regexp.MustCompile(`^[\w.+:@/-]*\w$`)

func (m *match) add(offset int, old, becomes string) {
	m.replacements = append(m.replacements, replacement{offset, old, becomes})
	switch {
	case becomes == "":
		m.problem = fmt.Sprintf("holds %s, and the earlier release records nothing in its place", old)
	case !writable.MatchString(becomes):
		m.problem = fmt.Sprintf("would hold %q, which is no tag, version or digest", becomes)
	}
}
