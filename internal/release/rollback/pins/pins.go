// Package pins finds the fields of YAML files that pin a release, and puts another release in its
// place. Every other byte of a file stays as it was.
package pins

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// listed is how many fields an error names.
const listed = 20

// ErrAbsent means that no field so much as looks like a pin of the release.
var ErrAbsent = errors.New("no field pins it")

// candidate is a scalar that holds a value of the release, with what all of its uses make of it.
type candidate struct {
	file string
	*scalar
	// field is the path of the use that is most like a pin, and match what that use would become.
	field string
	match
	// shared is a field that has the same scalar through an alias, and is something else.
	shared string
}

func (c candidate) String() string { return fmt.Sprintf("%s:%d %s", c.file, c.line, c.field) }

// Restore returns the files that change when the pins of one release become those of another. If some
// fields are named, by paths such as image.tag, those are the pins and no others.
func Restore(files map[string][]byte, from, to *resource.Release, fields []string) (map[string][]byte, error) {
	swaps := swapsBetween(from, to)
	var found []candidate
	for _, name := range slices.Sorted(maps.Keys(files)) {
		candidates, err := candidatesIn(name, files[name], swaps, fields)
		if err != nil {
			return nil, err
		}
		found = append(found, candidates...)
	}
	chosen, err := choose(found)
	if err != nil {
		return nil, err
	}
	edits := map[string][]edit{}
	for _, pin := range chosen {
		edits[pin.file] = append(edits[pin.file], edit{pin.scalar, pin.replacements})
	}
	changed := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(edits)) {
		if changed[name], err = rewrite(files[name], edits[name]); err != nil {
			return nil, fmt.Errorf("%s: %w; edit the file by hand", name, err)
		}
	}
	return changed, nil
}

func candidatesIn(file string, content []byte, swaps []swap, fields []string) ([]candidate, error) {
	mentions := func(text string) bool { return slices.ContainsFunc(swaps, func(s swap) bool { return s.isIn(text) }) }
	if !mentions(string(content)) {
		return nil, nil
	}
	var candidates []candidate
	place := map[*scalar]int{}
	err := walk(string(content), func(use field) {
		if !mentions(use.value) {
			return
		}
		best, holds := bestMatch(use, swaps, fields)
		if !holds {
			return
		}
		if _, seen := place[use.scalar]; !seen {
			place[use.scalar] = len(candidates)
			candidates = append(candidates, candidate{file: file, scalar: use.scalar, field: use.name(), match: best})
		}
		known := &candidates[place[use.scalar]]
		if best.likeness > known.likeness {
			known.field, known.match = use.name(), best
		}
		if best.likeness == unrelated {
			known.shared = use.name()
		}
	})
	if err != nil {
		return nil, fmt.Errorf("%s mentions the release, but %w; leave it out of the paths", file, err)
	}
	return candidates, nil
}

// choose takes the sure pins. A possible one counts only where its revision has no other field.
func choose(found []candidate) (chosen []candidate, err error) {
	var lookalikes []candidate
	fieldsOf, doubted := map[string]map[string]bool{}, map[string]bool{}
	for _, c := range found {
		if c.likeness == versionLike && c.changes() {
			lookalikes = append(lookalikes, c)
		}
		if c.likeness < possible || !c.changes() {
			continue
		}
		if fieldsOf[c.revision] == nil {
			fieldsOf[c.revision] = map[string]bool{}
		}
		fieldsOf[c.revision][c.field] = true
		doubted[c.revision] = doubted[c.revision] || c.likeness == possible
		chosen = append(chosen, c)
	}
	for _, c := range chosen {
		if doubted[c.revision] && len(fieldsOf[c.revision]) > 1 {
			return nil, undecided("it is not clear which of these pin the release", chosen)
		}
	}
	for _, c := range chosen {
		switch {
		case c.problem != "":
			return nil, fmt.Errorf("%s %s; edit the file by hand", c, c.problem)
		case c.shared != "":
			return nil, fmt.Errorf("%s shares its value with %s through an anchor; give each its own", c, c.shared)
		}
	}
	switch {
	case len(chosen) > 0:
		return chosen, nil
	case len(lookalikes) > 0:
		return nil, undecided("no field surely pins the release, but these have its version", lookalikes)
	}
	return nil, ErrAbsent
}

func undecided(cause string, candidates []candidate) error {
	names := make([]string, len(candidates))
	for i, c := range candidates {
		names[i] = c.String()
	}
	const advice = "name those that do with --field, or in spec.pullRequest.fields"
	return fmt.Errorf("%s: %s; %s", cause, phrase.Some(names, listed), advice)
}
