package tracks

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Scheme is the way a repository names its GA releases.
type Scheme string

const (
	// CalVer releases are YY.MM.DD-N, and as old as that date.
	CalVer Scheme = resource.TagsCalVer
	// SemVer releases are X.Y.Z or vX.Y.Z, and as old as their image.
	SemVer Scheme = resource.TagsSemVer
)

// version orders releases: year, month, day and build, or major, minor and patch.
type version [4]uint64

func (v version) compare(other version) int { return slices.Compare(v[:], other[:]) }

// date is the day that a CalVer version names.
func (v version) date() Day { return dayOn(int(v[0]), time.Month(v[1]), int(v[2])) }

// IsRelease reports whether a tag names a GA release.
func (s Scheme) IsRelease(tag string) bool {
	_, ok := s.parse(tag)
	return ok
}

// TagsOf returns the tags that the image of a released version, written with or without a "v",
// may have. There are none if it is no GA version.
func (s Scheme) TagsOf(released string) []string {
	bare := strings.TrimPrefix(released, "v")
	switch {
	case s == SemVer && s.IsRelease(released):
		return []string{bare, "v" + bare}
	case s == CalVer && s.IsRelease(bare):
		return []string{bare}
	}
	return nil
}

func (s Scheme) parse(tag string) (version, bool) {
	if s == SemVer {
		return parseSemVer(tag)
	}
	return parseCalVer(tag)
}

func parseCalVer(tag string) (version, bool) {
	const shortest = len("YY.MM.DD-N")
	if len(tag) < shortest || len(tag) > shortest+1 || tag[2] != '.' || tag[5] != '.' || tag[8] != '-' {
		return version{}, false
	}
	parsed, ok := parseNumbers(tag[:2], tag[3:5], tag[6:8], tag[9:])
	parsed[0] += 2000
	_, month, day := parsed.date().time().Date()
	return parsed, ok && uint64(month) == parsed[1] && uint64(day) == parsed[2]
}

func parseSemVer(tag string) (version, bool) {
	parts := strings.SplitN(strings.TrimPrefix(tag, "v"), ".", 3)
	if len(parts) != 3 || slices.ContainsFunc(parts, func(part string) bool { return len(part) > 1 && part[0] == '0' }) {
		return version{}, false
	}
	return parseNumbers(parts...)
}

func parseNumbers(parts ...string) (version, bool) {
	var parsed version
	for i, part := range parts {
		number, err := strconv.ParseUint(part, 10, 64)
		if err != nil {
			return version{}, false
		}
		parsed[i] = number
	}
	return parsed, true
}
