package discover

import (
	"cmp"
	"fmt"
	"path"
	"slices"
)

// qualifiers are what can tell a unit from a namesake in its scope, in the order that they are tried.
func (u *unit) qualifiers() []string {
	kind, namespace := u.object.Kind(), u.object.Namespace()
	return []string{u.destination, kind, namespace, path.Join(u.destination, kind, namespace), u.parent.shortName()}
}

func (u *unit) shortName() string {
	switch {
	case u.parent != nil:
		return cmp.Or(u.object.Name(), u.File)
	case u.root.form == declarations:
		return path.Base(u.root.anchor)
	}
	return path.Base(u.root.name)
}

// possibleNames are all that a unit may end up with, so that settings match whichever it has.
func (u *unit) possibleNames() []string {
	if u.parent == nil {
		return []string{u.Name}
	}
	var names []string
	for _, qualifier := range append(u.qualifiers(), "") {
		name := path.Join(qualifier, u.Name)
		names = append(names, name, path.Join(u.root.scope, name))
	}
	return names
}

// name leaves each declaration its own name unless another has it. Then all those of both scopes get
// their scope's in front, and those that still share one get a qualifier. It returns those scopes.
func name(units []*unit, taken map[string]bool) map[string]bool {
	var declared []*unit
	for _, u := range units {
		if u.parent == nil {
			u.Name = unique(u.Name, taken)
		} else {
			declared = append(declared, u)
		}
	}
	clashing, scopeOf := map[string]bool{}, map[string]string{}
	for _, u := range declared {
		if other, seen := scopeOf[u.Name]; seen && other != u.root.scope {
			clashing[other], clashing[u.root.scope] = true, true
		}
		scopeOf[u.Name] = u.root.scope
	}
	qualified := func(u *unit, qualifier string) string {
		if clashing[u.root.scope] {
			return path.Join(u.root.scope, qualifier, u.shortName())
		}
		return path.Join(qualifier, u.shortName())
	}
	namesakes := map[string][]*unit{}
	for _, u := range declared {
		namesakes[qualified(u, "")] = append(namesakes[qualified(u, "")], u)
	}
	choice := map[string]int{}
	for shared, group := range namesakes {
		if len(group) > 1 || taken[shared] {
			nth := func(u *unit, i int) string { return qualified(u, u.qualifiers()[i]) }
			choice[shared] = firstToTellApart(group, nth, taken)
		}
	}
	for _, u := range declared {
		u.Name = qualified(u, "")
		if i, chosen := choice[u.Name]; chosen {
			u.Name = qualified(u, u.qualifiers()[i])
		}
		u.Name = unique(u.Name, taken)
	}
	return clashing
}

func firstToTellApart(group []*unit, qualified func(*unit, int) string, taken map[string]bool) int {
	last := len(group[0].qualifiers()) - 1
	for i := range last {
		seen := map[string]bool{}
		if !slices.ContainsFunc(group, func(u *unit) bool {
			name := qualified(u, i)
			repeated := seen[name] || taken[name]
			seen[name] = true
			return repeated
		}) {
			return i
		}
	}
	return last
}

func unique(name string, taken map[string]bool) string {
	free := name
	for n := 2; taken[free]; n++ {
		free = fmt.Sprintf("%s#%d", name, n)
	}
	taken[free] = true
	return free
}
