package blame

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
)

// blame returns the fields that keep an expression from being as wanted.
func (w *walk) blame(e ast.Expr, wanted bool, names scope) []path {
	if e, names = w.expand(e, names); w.spent() {
		return nil
	}
	call := e.AsCall()
	switch function := call.FunctionName(); {
	case function == operators.LogicalNot:
		return w.blame(call.Args()[0], !wanted, names)
	case function == operators.LogicalAnd && wanted, function == operators.LogicalOr && !wanted:
		return w.blameFirst(call.Args(), wanted, names)
	case function == operators.LogicalAnd, function == operators.LogicalOr:
		// Either side could have saved it.
		return slices.Concat(w.blame(call.Args()[0], wanted, names), w.blame(call.Args()[1], wanted, names))
	case isLoop(call) && (function == operators.All && wanted || function == operators.Exists && !wanted):
		return w.blameItem(call, wanted, names)
	case isLoop(call):
		return w.reads(call.Target(), names)
	}
	return w.reads(e, names)
}

// blameFirst is for expressions that must all be as wanted. If none is known not to be, any that is not known may be.
func (w *walk) blameFirst(all []ast.Expr, wanted bool, names scope) (suspects []path) {
	for _, e := range all {
		value, known := w.truth(e, names)
		if known && value != wanted {
			return w.blame(e, wanted, names)
		} else if !known {
			suspects = append(suspects, w.blame(e, wanted, names)...)
		}
	}
	return suspects
}

// blameItem is blameFirst for the body of a loop and each of its items.
func (w *walk) blameItem(loop ast.CallExpr, wanted bool, names scope) (suspects []path) {
	for _, each := range w.items(loop.Target(), names) {
		inner := bind(loop, each, names)
		value, known := w.truth(bodyOf(loop), inner)
		if known && value != wanted {
			return w.blame(bodyOf(loop), wanted, inner)
		} else if !known {
			suspects = append(suspects, w.blame(bodyOf(loop), wanted, inner)...)
		}
	}
	if len(suspects) == 0 {
		return w.reads(loop.Target(), names)
	}
	return suspects
}

// reads returns the fields that a value is made of.
func (w *walk) reads(e ast.Expr, names scope) (paths []path) {
	if e, names = w.expand(e, names); w.spent() {
		return nil
	}
	if p, is := w.resolve(e, names); is {
		return p.paths()
	}
	call := e.AsCall()
	switch function := call.FunctionName(); {
	case function == operators.In:
		if entry, is := w.member(call.Args()[1], call.Args()[0], names); is && entry.inObject {
			return slices.Concat(entry.paths(), w.reads(call.Args()[0], names))
		}
	case function == operators.Conditional:
		if condition, known := w.truth(call.Args()[0], names); known {
			return w.blame(call.Args()[0], !condition, names)
		}
	case isLoop(call) && function == operators.Filter:
		// Policies filter for what they forbid.
		return w.blameItem(call, false, names)
	case isLoop(call) && (function == operators.All || function == operators.Exists):
		if value, known := w.truth(e, names); known {
			return w.blame(e, !value, names)
		}
	}
	for _, part := range partsOf(e) {
		paths = append(paths, w.reads(part, names)...)
	}
	return paths
}

func partsOf(e ast.Expr) []ast.Expr {
	switch call := e.AsCall(); {
	case e.Kind() == ast.SelectKind:
		return []ast.Expr{e.AsSelect().Operand()}
	case e.Kind() == ast.ListKind:
		return e.AsList().Elements()
	case isLoop(call):
		return []ast.Expr{call.Target()}
	case call.IsMemberFunction():
		return append([]ast.Expr{call.Target()}, call.Args()...)
	default:
		return call.Args()
	}
}

func isLoop(call ast.CallExpr) bool {
	loops := []string{operators.All, operators.Exists, operators.ExistsOne, "existsOne", operators.Filter, operators.Map}
	return call.IsMemberFunction() && len(call.Args()) > 1 && slices.Contains(loops, call.FunctionName())
}

func bodyOf(loop ast.CallExpr) ast.Expr { return loop.Args()[len(loop.Args())-1] }

// bind gives a loop's variables an item. A lone one takes a list's values, but a map's keys.
func bind(loop ast.CallExpr, each item, names scope) scope {
	first, key := loop.Args()[0].AsIdent(), each.place
	key.value, key.computed = each.key, true
	if _, inMap := each.key.(string); len(loop.Args()) == 3 && loop.FunctionName() != operators.Map {
		return names.with(first, key).with(loop.Args()[1].AsIdent(), each.place)
	} else if inMap {
		return names.with(first, key)
	}
	return names.with(first, each.place)
}
