package gatekeeper

import (
	"context"
	"errors"
	"fmt"
	"slices"

	regoschema "github.com/open-policy-agent/frameworks/constraint/pkg/client/drivers/rego/schema"
	core "github.com/open-policy-agent/frameworks/constraint/pkg/core/templates"
	"github.com/open-policy-agent/frameworks/constraint/pkg/regorewriter"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// entryPoint is the package that a template's own module is moved to.
const entryPoint = "template"

// regoProgram is a template in Rego. Gatekeeper's driver is not used: it cannot tell what a policy
// has read, would send its requests, and compiles its query and converts the object for each template.
type regoProgram struct {
	compiler *ast.Compiler
	query    ast.Body
	reach    reach
}

// refusal is a fault for which Gatekeeper refuses the request, whatever the constraint's action.
type refusal struct{ error }

func compileRego(code core.Code) (program, error) {
	source, err := regoschema.GetSource(code)
	if err != nil {
		return nil, err
	}
	modules, err := parseRego(source)
	if err != nil {
		return nil, err
	}
	p := &regoProgram{compiler: ast.NewCompiler().WithCapabilities(capabilities())}
	if p.compiler.Compile(modules); p.compiler.Failed() {
		return nil, p.compiler.Errors
	}
	violations := ast.DefaultRootRef.Append(ast.StringTerm(entryPoint)).Append(ast.StringTerm("violation"))
	if len(p.compiler.GetRules(violations)) == 0 {
		return nil, errors.New("it has no rule named violation")
	}
	each := violations.Append(ast.VarTerm("each"))
	p.reach = reachOf(p.compiler, each)
	p.query, err = p.compiler.QueryCompiler().Compile(ast.NewBody(ast.NewExpr(ast.NewTerm(each))))
	return p, err
}

// parseRego returns a template's modules, which may refer to no data but the inventory and their libs.
func parseRego(source *regoschema.Source) (map[string]*ast.Module, error) {
	options := ast.ParserOptions{RegoVersion: ast.RegoV0}
	if source.Version == "v1" {
		options.RegoVersion = ast.RegoV1
	}
	rewriter, err := regorewriter.New(
		regorewriter.NewPackagePrefixer("libs"), []string{"data.lib"}, []string{"data.inventory"})
	if err != nil {
		return nil, err
	}
	main, err := ast.ParseModuleWithOpts(entryPoint, source.Rego, options)
	if err != nil {
		return nil, err
	}
	main.Package.Path = ast.DefaultRootRef.Append(ast.StringTerm(entryPoint))
	rewriter.AddEntryPointModule(entryPoint, main)
	for i, text := range source.Libs {
		name := fmt.Sprintf("libs[%d]", i)
		lib, err := ast.ParseModuleWithOpts(name, text, options)
		if err == nil {
			err = rewriter.AddLib(name, lib)
		}
		if err != nil {
			return nil, err
		}
	}
	rewritten, err := rewriter.Rewrite()
	if err != nil {
		return nil, err
	}
	modules := map[string]*ast.Module{}
	for _, each := range slices.Concat(rewritten.EntryPoints, rewritten.Libs) {
		modules[each.Path()] = each.Module
		if _, err := ast.TransformRefs(each.Module, keepInside); err != nil {
			return nil, err
		}
	}
	return modules, nil
}

func (p *regoProgram) run(ctx context.Context, review *review, c *constraint) (answer, error) {
	reviewed, reviewErr := review.input()
	parameters, err := c.parameters()
	if err := errors.Join(reviewErr, err); err != nil {
		return answer{}, err
	}
	var said answer
	cancel := topdown.NewCancel()
	defer context.AfterFunc(ctx, cancel.Cancel)()
	input := ast.ObjectTerm(
		ast.Item(ast.InternedTerm("review"), ast.NewTerm(reviewed)),
		ast.Item(ast.InternedTerm("parameters"), ast.NewTerm(parameters)))
	query := topdown.NewQuery(p.query).WithCompiler(p.compiler).WithInput(input).WithStore(review.inventory).
		WithCancel(cancel).WithMetrics(metrics.NoOp())
	if p.reach.outside != 0 {
		query.WithBuiltins(standIns(func(what string) { said.doubts.add(p.reach.outside, what) }))
	}
	if len(p.reach.reads) > 0 {
		// The index reads data without a trace.
		query.WithIndexing(false).WithQueryTracer(&readTracer{&p.reach, review.inventory, &said.doubts})
	}
	results, err := query.Run(ctx)
	if ctx.Err() != nil {
		return answer{}, ctx.Err()
	}
	if err != nil {
		return said, &policyError{err}
	}
	for _, result := range results {
		violation := result["each"].Get(ast.InternedTerm("msg"))
		if violation == nil {
			continue
		}
		message, isText := violation.Value.(ast.String)
		if !isText {
			return said, &refusal{fmt.Errorf("the msg of a violation must be a string, and is %v", violation)}
		}
		said.violations = append(said.violations, string(message))
	}
	slices.Sort(said.violations)
	return said, nil
}
