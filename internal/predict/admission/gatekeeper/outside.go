package gatekeeper

import (
	"regexp"
	"slices"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/types"
)

// outsider is a function of Rego that we may not run.
type outsider struct {
	// original is the built-in function. Since those cannot be replaced, calls are renamed.
	original *ast.Builtin
	needs    string
	// isHarmless, if not nil, picks the calls that the original may answer.
	isHarmless func(operands []*ast.Term) bool
}

// externalData is the function that Gatekeeper adds to Rego.
const externalData = "external_data"

// outsiders holds each by the name that it is called by once keepInside has renamed it.
var outsiders = sync.OnceValue(func() map[string]outsider {
	remoteRef := regexp.MustCompile(`\$ref\\*"\s*:\s*\\*"[^#]`)
	schemaAt := func(index int) func([]*ast.Term) bool {
		return func(operands []*ast.Term) bool { return !remoteRef.MatchString(operands[index].String()) }
	}
	provider := &ast.Builtin{Name: externalData, Decl: types.NewFunction(types.Args(types.A), types.A)}
	all := map[string]outsider{externalData: {original: provider, needs: "an external data provider"}}
	for _, each := range []outsider{
		{ast.HTTPSend, "an HTTP call", nil},
		{ast.NetLookupIPAddr, "a DNS lookup", nil},
		{ast.RandIntn, "a random number", nil},
		{ast.UUIDRFC4122, "a random number", nil},
		{ast.JSONSchemaVerify, "a JSON schema from elsewhere", schemaAt(0)},
		{ast.JSONMatchSchema, "a JSON schema from elsewhere", schemaAt(1)},
	} {
		all[renamed(each.original.Name)] = each
	}
	return all
})

func renamed(name string) string { return "outside_" + name }

func (o outsider) declaredAs(name string) *ast.Builtin {
	return &ast.Builtin{Name: name, Decl: o.original.Decl, Nondeterministic: true}
}

// capabilities lacks the originals, so a call that escaped its renaming would not compile.
var capabilities = sync.OnceValue(func() *ast.Capabilities {
	allowed := ast.CapabilitiesForThisVersion()
	allowed.Builtins = slices.DeleteFunc(slices.Clone(allowed.Builtins), func(builtin *ast.Builtin) bool {
		_, isOutsider := outsiders()[renamed(builtin.Name)]
		return isOutsider
	})
	for name, each := range outsiders() {
		allowed.Builtins = append(allowed.Builtins, each.declaredAs(name))
	}
	return allowed
})

// keepInside renames a reference to an outsider.
func keepInside(ref ast.Ref) (ast.Value, error) {
	if len(ref) != 2 {
		return ref, nil
	}
	name := renamed(ref.String())
	if each, isOutsider := outsiders()[name]; isOutsider {
		return each.declaredAs(name).Ref(), nil
	}
	return ref, nil
}

// standIns returns functions that tell what they would have needed, and have no value.
func standIns(need func(what string)) map[string]*topdown.Builtin {
	functions := map[string]*topdown.Builtin{}
	for name, each := range outsiders() {
		call := func(ctx topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
			if each.isHarmless != nil && each.isHarmless(operands) {
				return topdown.GetBuiltin(each.original.Name)(ctx, operands, yield)
			}
			need(each.needs)
			return nil
		}
		functions[name] = &topdown.Builtin{Decl: each.declaredAs(name), Func: call}
	}
	return functions
}
