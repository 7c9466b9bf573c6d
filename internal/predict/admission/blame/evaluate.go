package blame

import (
	"maps"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/parser"
	"k8s.io/apiserver/pkg/cel/environment"
)

// maxSteps bounds the parts that are visited or evaluated for one finding. Past it, the object is blamed.
const maxSteps = 2000

// maxCost is what one of those evaluations may cost, in CEL's units.
const maxCost = 20_000

var libraries = sync.OnceValue(func() *cel.Env {
	return environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).StoredExpressionsEnv()
})

// parseOnce leaves macros as the calls that were written, so that each part can be written out and run alone.
// What does not parse is an expression of no kind, which reads nothing.
func parseOnce(expression string) func() ast.Expr {
	return sync.OnceValue(func() ast.Expr {
		plain, _ := parser.NewParser(parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(true))
		parsed, _ := plain.Parse(common.NewTextSource(expression))
		return parsed.Expr()
	})
}

// scope holds what the names of an expression stand for.
type scope map[string]place

func (s scope) with(name string, p place) scope {
	inner := maps.Clone(s)
	inner[name] = p
	return inner
}

// walk is one search for what is to blame.
type walk struct {
	*Rules
	top   scope
	steps int
	// evaluated holds the variables that have been asked for, and nil for those that have no value.
	evaluated map[string]ref.Val
}

func (r *Rules) walk(subject Subject) *walk {
	top := scope{subject.Name: {value: subject.Value, path: subject.Path, inObject: true}}
	for name, value := range subject.Others {
		top[name] = place{value: value}
	}
	return &walk{Rules: r, top: top, evaluated: map[string]ref.Val{}}
}

// spent counts a step, and reports whether there have been too many.
func (w *walk) spent() bool {
	w.steps++
	return w.steps > maxSteps
}

// program is a part of an expression that can run alone. Its Program is nil if it cannot.
type program struct {
	cel.Program
	variables []string
}

func (r *Rules) compile(e ast.Expr) program {
	if known, is := r.programs.Load(e); is {
		return known.(program)
	}
	var compiled program
	ast.PreOrderVisit(e, ast.NewExprVisitor(func(part ast.Expr) {
		if name, is := variableName(part); is {
			compiled.variables = append(compiled.variables, name)
		}
	}))
	if text, err := parser.Unparse(e, ast.NewSourceInfo(nil)); err == nil {
		if parsed, issues := libraries().Parse(text); issues.Err() == nil {
			compiled.Program, _ = libraries().Program(parsed, cel.CostLimit(maxCost)) // Without one, nothing is known.
		}
	}
	r.programs.Store(e, compiled)
	return compiled
}

// evaluate returns nil for what has no value here.
func (w *walk) evaluate(e ast.Expr, names scope) ref.Val {
	if e.Kind() == ast.LiteralKind {
		return e.AsLiteral()
	}
	compiled := w.compile(e)
	if w.spent() || compiled.Program == nil {
		return nil
	}
	variables := map[string]any{}
	for _, name := range compiled.variables {
		if value := w.variable(name); value != nil {
			variables[name] = value
		}
	}
	inputs := map[string]any{"variables": variables}
	for name, p := range names {
		inputs[name] = p.value
	}
	value, _, err := compiled.Eval(inputs)
	if err != nil {
		return nil
	}
	return value
}

func (w *walk) variable(name string) ref.Val {
	if _, asked := w.evaluated[name]; !asked && w.variables[name] != nil {
		// One that refers to itself finds nothing.
		w.evaluated[name] = nil
		w.evaluated[name] = w.evaluate(w.variables[name](), w.top)
	}
	return w.evaluated[name]
}

func (w *walk) truth(e ast.Expr, names scope) (value, known bool) {
	result, known := w.evaluate(e, names).(types.Bool)
	return bool(result), known
}

func variableName(e ast.Expr) (string, bool) {
	if e.Kind() != ast.SelectKind || e.AsSelect().Operand().AsIdent() != "variables" {
		return "", false
	}
	return e.AsSelect().FieldName(), true
}

// expand replaces a variable with its expression, and a condition that is known with its branch.
func (w *walk) expand(e ast.Expr, names scope) (ast.Expr, scope) {
	for !w.spent() {
		if name, is := variableName(e); is && w.variables[name] != nil {
			e, names = w.variables[name](), w.top
			continue
		}
		call := e.AsCall()
		if call.FunctionName() != operators.Conditional {
			break
		}
		condition, known := w.truth(call.Args()[0], names)
		branch := call.Args()[2]
		if condition {
			branch = call.Args()[1]
		}
		// A constant says nothing of itself: it is the condition that has decided.
		if !known || branch.Kind() == ast.LiteralKind {
			break
		}
		e = branch
	}
	return e, names
}
