package blame

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/traits"
	apiservercel "k8s.io/apiserver/pkg/cel"
)

// path leads from the object to a field, which need not exist.
type path []string

// place is a value, and where in the object it comes from.
type place struct {
	value    any
	path     path
	inObject bool
	// computed is set if the value is only made of what is at the path.
	computed bool
}

func (p place) paths() []path {
	if !p.inObject {
		return nil
	}
	return []path{p.path}
}

// child takes a map's key or a list's index.
func (p place) child(key any) place {
	if p.computed {
		return p
	}
	child := place{inObject: p.inObject}
	switch key := key.(type) {
	case string:
		fields, _ := p.value.(map[string]any)
		// A CRD's rule escapes the names that are no identifiers.
		if unescaped, is := apiservercel.Unescape(key); is && fields[key] == nil {
			key = unescaped
		}
		child.value, child.path = fields[key], append(slices.Clip(p.path), key)
	case int64:
		if list, _ := p.value.([]any); key >= 0 && key < int64(len(list)) {
			child.value = list[key]
		}
		child.path = append(slices.Clip(p.path), ItemStep(int(key), child.value))
	}
	return child
}

// ItemStep names a list's item in a path: by its name if it can, since a mutation may have moved it.
func ItemStep(index int, value any) string {
	fields, _ := value.(map[string]any)
	if name, _ := fields["name"].(string); name != "" && !strings.ContainsAny(name, `./[]"'\`) {
		return "name=" + name
	}
	return strconv.Itoa(index)
}

// resolve returns the place that an expression names, if it does no more than that.
func (w *walk) resolve(e ast.Expr, names scope) (place, bool) {
	if e, names = w.expand(e, names); w.spent() {
		return place{}, false
	}
	switch call := e.AsCall(); {
	case e.Kind() == ast.IdentKind:
		p, is := names[e.AsIdent()]
		return p, is
	case e.Kind() == ast.SelectKind:
		parent, is := w.resolve(e.AsSelect().Operand(), names)
		return parent.child(e.AsSelect().FieldName()), is
	case slices.Contains([]string{operators.OptSelect, operators.Index, operators.OptIndex}, call.FunctionName()):
		return w.member(call.Args()[0], call.Args()[1], names)
	case call.IsMemberFunction() && (call.FunctionName() == "orValue" || call.FunctionName() == "value"):
		return w.resolve(call.Target(), names)
	case call.FunctionName() == "dyn" && len(call.Args()) == 1:
		return w.resolve(call.Args()[0], names)
	}
	return place{}, false
}

// member returns the entry of a map, or the item of a list, that a key picks.
func (w *walk) member(container, key ast.Expr, names scope) (place, bool) {
	parent, is := w.resolve(container, names)
	if !is || !parent.inObject {
		return place{}, false
	}
	_, isList := parent.value.([]any)
	switch key := w.evaluate(key, names).(type) {
	case types.String:
		return parent.child(string(key)), !isList
	case types.Int:
		return parent.child(int64(key)), isList
	}
	return place{}, false
}

// item is an entry of a map or a list, with its key or index.
type item struct {
	place
	key any
}

// items returns what a loop goes through.
func (w *walk) items(e ast.Expr, names scope) (items []item) {
	if e, names = w.expand(e, names); w.spent() {
		return nil
	}
	if p, is := w.resolve(e, names); is && p.inObject && !p.computed {
		return p.items()
	}
	switch call := e.AsCall(); {
	case call.FunctionName() == operators.Add:
		return slices.Concat(w.items(call.Args()[0], names), w.items(call.Args()[1], names))
	case isLoop(call) && call.FunctionName() == operators.Filter:
		return slices.DeleteFunc(w.items(call.Target(), names), func(each item) bool {
			kept, known := w.truth(bodyOf(call), bind(call, each, names))
			return known && !kept
		})
	case isLoop(call) && call.FunctionName() == operators.Map && len(call.Args()) == 2:
		for i, each := range w.items(call.Target(), names) {
			items = append(items, item{w.placeOf(bodyOf(call), bind(call, each, names)), int64(i)})
		}
	case e.Kind() == ast.ListKind:
		for i, element := range e.AsList().Elements() {
			items = append(items, item{w.placeOf(element, names), int64(i)})
		}
	default:
		whole := w.placeOf(e, names)
		if list, is := w.evaluate(e, names).(traits.Lister); is {
			for next := list.Iterator(); next.HasNext() == types.True && !w.spent(); {
				whole.value, whole.computed = next.Next(), true
				items = append(items, item{whole, int64(len(items))})
			}
		}
	}
	return items
}

func (p place) items() (items []item) {
	switch value := p.value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			items = append(items, item{p.child(key), key})
		}
	case []any:
		for i := range int64(len(value)) {
			items = append(items, item{p.child(i), i})
		}
	}
	return items
}

// placeOf is resolve for any expression.
func (w *walk) placeOf(e ast.Expr, names scope) place {
	if p, is := w.resolve(e, names); is && p.value != nil && !p.computed {
		return p
	}
	made := place{value: w.evaluate(e, names), computed: true}
	if paths := w.reads(e, names); len(paths) > 0 {
		made.path, made.inObject = shared(paths...), true
	}
	return made
}
