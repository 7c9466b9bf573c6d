package trace

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

const (
	// maxSuspects is how many fields are tried for one finding.
	maxSuspects = 12
	// maxFields is how much of an object is searched for what a message speaks of.
	maxFields = 5000
	// maxMessage is how much of a message is read.
	maxMessage = 2000
)

// The ways in which a message spells out a path.
const (
	ofKyverno    = `at path (/\S*)`
	ofDecoding   = `unknown field \\?"([^"\\]+)`
	ofValidation = `\b((?:spec|metadata|data)(?:\.[\w-]+|\[[^\]\s]+\])+): `
)

var explicitPath = lazy.Regexp(ofKyverno + "|" + ofDecoding + "|" + ofValidation)

// suspectsOf returns the fields that may be at fault, likeliest first.
func suspectsOf(cause Cause) []field {
	root, message := field{value: cause.Object.Content}, cause.Message[:min(len(cause.Message), maxMessage)]
	switch cause.Read {
	case "":
	case finding.WholeObject:
		return nil
	default:
		return []field{resolve(root, splitPath(cause.Read))}
	}
	named := cause.Field
	if match := explicitPath().FindStringSubmatch(message); named == "" && match != nil {
		named = match[1] + match[2] + match[3]
	}
	found := resolve(root, splitPath(named))
	if _, isScalar := found.text(); len(found.path) > 0 && (isScalar || found.lacks) {
		return []field{found}
	}
	suspects := newClues(message, cause.Object.Name()).fieldsIn(found)
	if len(found.path) > 0 {
		suspects = append(suspects, found)
	}
	return suspects
}

// resolve follows a path in the object, or in the template from which its pods are made.
func resolve(root field, words []string) field {
	best, left := root.follow(words)
	for _, prefix := range [][]string{{"spec", "template"}, {"spec", "jobTemplate", "spec", "template"}} {
		if template, missing := root.follow(prefix); len(missing) == 0 {
			if found, rest := template.follow(words); len(rest) < len(left) {
				best, left = found, rest
			}
		}
	}
	best.lacks = len(left) > 0
	return best
}

// clues are the names and values that a message holds.
type clues struct {
	// paths are its words, split at their dots.
	paths [][]string
	// values are the words that it quotes, or that look like data.
	values map[string]bool
}

func newClues(message, objectName string) clues {
	c := clues{values: map[string]bool{}}
	separates := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("(),;=", r) }
	isPosition := func(key string) bool { return strings.Trim(key, "*?0123456789") == "" }
	for word := range strings.FieldsFuncSeq(message, separates) {
		word = strings.TrimRight(word, ".:!")
		bare := strings.Trim(word, "\"'`\\[]:")
		if bare != objectName && (bare != word || strings.ContainsAny(bare, ":/")) {
			c.values[bare] = true
		}
		c.paths = append(c.paths, slices.DeleteFunc(splitPath(strings.ToLower(bare)), isPosition))
	}
	return c
}

// fieldsIn ranks the fields below a field by how plainly the message speaks of them.
func (c clues) fieldsIn(scope field) []field {
	type ranked struct {
		field
		score int
	}
	var found []ranked
	visited := 0
	scope.each(func(f field) bool {
		if score := c.score(f); score > 0 {
			found = append(found, ranked{f, score})
		}
		visited++
		return visited < maxFields
	})
	slices.SortStableFunc(found, func(a, b ranked) int { return cmp.Compare(b.score, a.score) })
	var fields []field
	for _, f := range found[:min(len(found), maxSuspects)] {
		// A faint clue is more likely to mislead than to make up for a plain one.
		if 2*f.score > found[0].score {
			fields = append(fields, f.field)
		}
	}
	return fields
}

func (c clues) score(f field) int {
	keys := f.keys()
	if len(keys) == 0 {
		return 0
	}
	last := keys[len(keys)-1]
	for i, key := range keys {
		keys[i] = strings.ToLower(key)
	}
	score := 0
	for _, words := range c.paths {
		if n := sharedSuffix(words, keys); n > 1 || n == 1 && !isCommonKey(last) && f.path[len(f.path)-1].key != "" {
			score = max(score, 2*min(n, 3))
		}
	}
	text, isScalar := f.text()
	isQuoted := func(part string) bool { return c.values[part] }
	if isScalar && last != "name" && text != "true" && text != "false" && slices.ContainsFunc(partsOf(text), isQuoted) {
		score += 5
	}
	if score > 0 && isScalar {
		// Policies mostly forbid what is switched on, and a message names the container that it means.
		score++
		if text == "true" {
			score++
		}
		if slices.ContainsFunc(f.path, func(s step) bool { return s.name != "" && c.values[s.name] }) {
			score += 2
		}
	}
	return score
}

// isCommonKey reports whether a key is so common, in objects or in prose, that it is no clue.
func isCommonKey(key string) bool {
	return slices.Contains([]string{
		"apiVersion", "kind", "metadata", "spec", "template", "name", "namespace", "type", "value", "key", "path", "data",
		"app", "containers", "add", "drop", "rules", "policy", "cluster", "environment", "enabled", "service",
	}, key)
}

// partsOf returns a value, and the pieces of it that a template may have put together.
func partsOf(text string) []string {
	if len(text) > 512 {
		return []string{text}
	}
	parts := []string{text}
	for _, separators := range []string{":@", ":@/"} {
		parts = append(parts, strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(separators, r) })...)
	}
	return parts
}
