package githubtest

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"
)

//go:embed schema.graphql
var schemaText string

var schema = sync.OnceValue(func() *ast.Schema { return gqlparser.MustLoadSchema(&ast.Source{Input: schemaText}) })

// parsedQueries maps a query's text to its *ast.QueryDocument.
var parsedQueries sync.Map

// resolver is a field that has arguments or takes work. It returns a value or a queryError.
type resolver func(arguments object) any

// forbidden is the value of a field that the token may not read.
func forbidden() queryError {
	return queryError{Type: "FORBIDDEN", Message: "Resource not accessible by integration"}
}

type queryError struct {
	Path    []any  `json:"path,omitempty"`
	Type    string `json:"type,omitempty"`
	Message string `json:"message"`
}

// execution answers one query over objects, whose "__typename" selects fragments.
type execution struct {
	variables object
	errors    []queryError
	// path leads to the value that is being worked out.
	path []any
}

func init() {
	extend(func(s *Server) { s.route("POST /graphql", anyToken, answerQuery) })
}

func answerQuery(r *request) reply {
	var wanted struct {
		Query     string
		Variables object
	}
	if !r.decode(&wanted) {
		return invalid("Problems parsing JSON")
	}
	operation, err := parseQuery(wanted.Query)
	run := execution{}
	if err == nil {
		run.variables, err = validator.VariableValues(schema(), operation, wanted.Variables)
	}
	if err != nil {
		return ok(object{"errors": []queryError{{Message: err.Error()}}})
	}
	answer := object{"data": run.value(queryRoot(r), operation.SelectionSet)}
	if len(run.errors) > 0 {
		answer["errors"] = run.errors
	}
	return ok(answer)
}

func parseQuery(text string) (*ast.OperationDefinition, error) {
	if known, found := parsedQueries.Load(text); found {
		return known.(*ast.QueryDocument).Operations[0], nil
	}
	document, problems := gqlparser.LoadQueryWithRules(schema(), text, nil)
	if len(problems) > 0 {
		return nil, problems
	}
	if len(document.Operations) != 1 {
		return nil, fmt.Errorf("the query has %d operations, not one", len(document.Operations))
	}
	parsedQueries.Store(text, document)
	return document.Operations[0], nil
}

func (e *execution) valueAt(step, value any, selections ast.SelectionSet) any {
	e.path = append(e.path, step)
	defer func() { e.path = e.path[:len(e.path)-1] }()
	return e.value(value, selections)
}

func (e *execution) value(value any, selections ast.SelectionSet) any {
	switch value := value.(type) {
	case queryError:
		value.Path = slices.Clone(e.path)
		e.errors = append(e.errors, value)
		return nil
	case object:
		selected := object{}
		e.fill(selected, value, selections)
		return selected
	case []object:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = e.valueAt(i, item, selections)
		}
		return items
	}
	return value
}

func (e *execution) fill(selected, from object, selections ast.SelectionSet) {
	for _, selection := range selections {
		switch selection := selection.(type) {
		case *ast.Field:
			if only := selection.Directives.ForName("include"); only != nil && only.ArgumentMap(e.variables)["if"] == false {
				continue
			}
			value := from[selection.Name]
			if resolve, lazy := value.(resolver); lazy {
				value = resolve(selection.ArgumentMap(e.variables))
			}
			selected[selection.Alias] = e.valueAt(selection.Alias, value, selection.SelectionSet)
		case *ast.InlineFragment:
			if selection.TypeCondition == from["__typename"] {
				e.fill(selected, from, selection.SelectionSet)
			}
		}
	}
}

// connectionOf pages items by "first" and "after". A cursor is an item's key, so that pages hold still when items go.
func connectionOf[Item any](items []Item, arguments object, key func(index int) int, render func(Item) object) any {
	size, _ := strconv.Atoi(fmt.Sprint(arguments["first"]))
	after, _ := strconv.Atoi(fmt.Sprint(arguments["after"]))
	if size < 1 || size > 100 {
		return queryError{Type: "EXCESSIVE_PAGINATION", Message: "A connection needs a `first` from 1 to 100."}
	}
	nodes, page := []object{}, object{"hasNextPage": false}
	for i, item := range items {
		switch {
		case key(i) <= after:
		case len(nodes) == size:
			page["hasNextPage"] = true
		default:
			nodes, page["endCursor"] = append(nodes, render(item)), strconv.Itoa(key(i))
		}
	}
	return object{"nodes": nodes, "pageInfo": page}
}

// listOf is a connection whose cursors are positions.
func listOf[Item any](items []Item, render func(Item) object) resolver {
	return func(arguments object) any {
		return connectionOf(items, arguments, func(index int) int { return index + 1 }, render)
	}
}
