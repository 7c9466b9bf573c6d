package gatekeeper

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// reach is where a program looks beyond its input, and what more data there could do to its violations.
// More data can only make more of a plain body hold. A `not` turns that round, and behind a
// comprehension, an else or a default it can go either way.
type reach struct {
	// reads has each reference to the inventory, by the address of its first term.
	reads map[**ast.Term]effect
	// outside is the effect of all calls to outsiders, and zero if there is none.
	outside effect
	// readsStatus says that the program may read an object's status, which only a live cluster has.
	readsStatus bool
}

type reachWalker struct {
	reach
	compiler *ast.Compiler
	walked   map[*ast.Rule]effect
}

func reachOf(compiler *ast.Compiler, query ast.Ref) reach {
	w := reachWalker{reach: reach{reads: map[**ast.Term]effect{}}, compiler: compiler, walked: map[*ast.Rule]effect{}}
	w.ref(query, adds, false)
	return w.reach
}

func (w *reachWalker) rule(rule *ast.Rule, could effect) {
	if w.walked[rule]&could == could {
		return
	}
	w.walked[rule] |= could
	for ; rule != nil; rule = rule.Else {
		for _, expr := range rule.Body {
			w.expr(expr, could)
		}
	}
}

func (w *reachWalker) expr(expr *ast.Expr, could effect) {
	if expr.Negated {
		could = could.negated()
	}
	for _, with := range expr.With {
		w.nested(with.Value)
	}
	switch terms := expr.Terms.(type) {
	case *ast.Term:
		w.term(terms, could, true)
	case []*ast.Term:
		for _, term := range terms {
			w.term(term, could, false)
		}
	default:
		w.nested(expr)
	}
}

// term walks an operand or, with isTest, a term of which only the truth counts.
func (w *reachWalker) term(term *ast.Term, could effect, isTest bool) {
	ref, isRef := term.Value.(ast.Ref)
	if !isRef {
		w.nested(term)
		return
	}
	w.ref(ref, could, isTest)
	for _, part := range ref[1:] {
		w.nested(part)
	}
}

func (w *reachWalker) nested(node any) {
	ast.WalkRefs(node, func(ref ast.Ref) bool { w.ref(ref, either, false); return false })
}

func (w *reachWalker) ref(ref ast.Ref, could effect, isTest bool) {
	if !ref.HasPrefix(ast.InputRootRef) && slices.ContainsFunc(ref, ast.InternedTerm("status").Equal) {
		w.readsStatus = true
	}
	if _, isOutsider := outsiders()[ref.String()]; isOutsider {
		w.outside |= could
	}
	switch {
	case isInventory(ref) && (isTest || reachesObject(ref)):
		w.reads[&ref[0]] |= could
	case isInventory(ref):
		w.reads[&ref[0]] = either
	case ref.HasPrefix(ast.DefaultRootRef):
		rules := w.compiler.GetRulesDynamicWithOpts(ref, ast.RulesOptions{})
		if slices.ContainsFunc(rules, func(rule *ast.Rule) bool { return !onlyGrows(rule, ref, isTest) }) {
			could = either
		}
		for _, rule := range rules {
			w.rule(rule, could)
		}
	}
}

// onlyGrows reports whether what ref once has of the rule stays so when more of its body holds.
func onlyGrows(rule *ast.Rule, ref ast.Ref, isTest bool) bool {
	if rule.Default {
		return isTest && rule.Head.Value.Equal(ast.InternedTerm(false))
	}
	depth := len(rule.Ref())
	if rule.Head.RuleKind() == ast.MultiValue {
		depth++
	}
	return rule.Else == nil && len(ref) >= depth
}

func isInventory(ref ast.Ref) bool {
	return len(ref) > 1 && ref.HasPrefix(ast.DefaultRootRef) && ref[1].Equal(ast.InternedTerm("inventory"))
}

// reachesObject reports whether a reference is to one object or into it, and not to a collection.
func reachesObject(ref ast.Ref) bool {
	path := ref[2:]
	return len(path) >= namespacedDepth || len(path) == clusterDepth && path[0].Equal(ast.InternedTerm(clusterScope))
}

// readTracer notes each read of the inventory that a live cluster could answer otherwise. The store
// cannot tell: it is asked for all that lies below the first variable of a reference.
type readTracer struct {
	reach     *reach
	inventory *inventory
	doubts    *doubts
}

func (*readTracer) Enabled() bool               { return true }
func (*readTracer) Config() topdown.TraceConfig { return topdown.TraceConfig{} }

func (t *readTracer) TraceEvent(event topdown.Event) {
	expr, isExpr := event.Node.(*ast.Expr)
	if event.Op != topdown.EvalOp || !isExpr {
		return
	}
	ast.NewGenericVisitor(func(node any) bool {
		switch typed := node.(type) {
		case ast.Body:
			// What it holds has events of its own.
			return true
		case ast.Ref:
			if isInventory(typed) {
				t.read(&event, typed)
			}
		}
		return false
	}).Walk(expr)
}

func (t *readTracer) read(event *topdown.Event, ref ast.Ref) {
	could, isWalked := t.reach.reads[&ref[0]]
	if !isWalked {
		could = either
	}
	path := make([]string, len(ref)-2)
	for i, part := range ref[2:] {
		name, _ := event.Plug(part).Value.(ast.String)
		path[i] = string(name)
	}
	if t.reach.readsStatus {
		t.doubts.add(either, "the status of objects in the live cluster")
	}
	for _, what := range t.inventory.lacks(selectionOf(path)) {
		t.doubts.add(could, what)
	}
}
