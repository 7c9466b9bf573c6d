package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/text/escape"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// effectKind orders what a merge does by how much a reader needs to see it.
type effectKind int

const (
	newImage effectKind = iota
	addition
	deletion
	edit
)

// effect is one thing that a merge does, in all the environments that it does it in.
type effect struct {
	kind         effectKind
	text         string
	environments []string
}

func (e effect) describe() string {
	// Long names must leave room for what happens.
	const maxNames = 80
	return escape.Cut(phrase.Some(e.environments, 3), maxNames) + ": " + e.text
}

// effects says what merging would do. Environments that share a change share its line.
func (r Report) effects() []effect {
	var effects []effect
	at := map[string]int{}
	for _, environment := range r.Environments {
		for _, each := range environment.effects() {
			i, known := at[each.text]
			if !known {
				i, at[each.text], effects = len(effects), len(effects), append(effects, each)
			}
			if names := effects[i].environments; len(names) == 0 || names[len(names)-1] != environment.Name {
				effects[i].environments = append(effects[i].environments, environment.Name)
			}
		}
	}
	slices.SortStableFunc(effects, func(a, b effect) int { return cmp.Compare(a.kind, b.kind) })
	return effects
}

func (e Environment) effects() []effect {
	var effects []effect
	var added, deleted []string
	// The objects of one chart often all change in the same label.
	var edits []string
	edited, moved := map[string][]string{}, map[string][]string{}
	for _, change := range e.Changes {
		for _, image := range change.Images {
			effects = append(effects, effect{kind: newImage, text: image.describe()})
		}
		switch fields := phrase.Some(change.Fields, 4); {
		case change.Action == Added:
			added = append(added, change.Resource)
		case change.Action == Moved:
			moved[change.To] = append(moved[change.To], change.Resource)
		case change.Action == Deleted && change.takesAlong() != "":
			effects = append(effects, effect{kind: deletion, text: "deletes " + change.Resource + change.takesAlong()})
		case change.Action == Deleted:
			deleted = append(deleted, change.Resource)
		case fields != "" || len(change.Images) == 0:
			if edited[fields] == nil {
				edits = append(edits, fields)
			}
			edited[fields] = append(edited[fields], change.Resource)
		}
	}
	if added != nil {
		effects = append(effects, effect{kind: addition, text: "adds " + phrase.Some(added, 5)})
	}
	if deleted != nil {
		effects = append(effects, effect{kind: deletion, text: "deletes " + SomeOf(deleted)})
	}
	for _, to := range slices.Sorted(maps.Keys(moved)) {
		effects = append(effects, effect{kind: edit, text: "hands " + phrase.Some(moved[to], 3) + " over to " + to})
	}
	for _, fields := range edits {
		text := "changes " + joinNonEmpty(" of ", fields, phrase.Some(edited[fields], 3))
		effects = append(effects, effect{kind: edit, text: text})
	}
	return effects
}

// describe names a repository once, and shortens digests.
func (c ImageChange) describe() string {
	short := func(image string) string {
		if name, digest, pinned := strings.Cut(image, "@sha256:"); pinned {
			return name + "@sha256:" + shortCommit(digest)
		}
		return image
	}
	old, current := short(c.Old), short(c.New)
	if old == "" {
		return "image " + current + " (new)"
	}
	name := current[:strings.LastIndexByte(current, '/')+1]
	if end := strings.IndexAny(current[len(name):], ":@"); end >= 0 && strings.HasPrefix(old, current[:len(name)+end+1]) {
		current = current[len(name)+end+1:]
	}
	return "image " + old + " → " + current
}

// takesAlong says what goes with an object that is deleted.
func (c ObjectChange) takesAlong() string {
	switch kind, _, _ := strings.Cut(c.Resource, "/"); kind {
	case "Namespace":
		return ", and everything in it"
	case "CustomResourceDefinition":
		return ", and every object of that kind"
	case "PersistentVolume", "PersistentVolumeClaim":
		return ", and perhaps its data"
	}
	return ""
}
