package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// List returns one page, in order of namespace and name. It seeks to the page by index, so
// the cost does not depend on how many resources come before or after.
func (r Resources) List(ctx context.Context, query resource.Query) (resource.Page, error) {
	after, err := resource.ParseContinue(query.Continue)
	if err != nil {
		return resource.Page{}, err
	}
	if query.Namespace != "" && after.Namespace > query.Namespace {
		return resource.Page{}, nil
	}
	size := resource.PageSize(query.Limit)
	statement, args := listStatement(query, after, size+1)
	objects, err := All(ctx, r.q, scanResource, statement, args...)
	if err != nil {
		return resource.Page{}, fmt.Errorf("list %s: %w", query.Kind, err)
	}
	return resource.PageOf(objects, size), nil
}

// listStatement walks the index of the first term, or else all of the kind, as "walk".
func listStatement(query resource.Query, after resource.Ref, limit int) (string, []any) {
	terms, filters := slices.Clone(query.Terms), []resource.Requirement(nil)
	for _, requirement := range query.Selector.Requirements() {
		if len(requirement.Values) == 1 && !requirement.Not {
			terms = append(terms, resource.LabelTerm(requirement.Key, requirement.Values[0]))
		} else {
			filters = append(filters, requirement)
		}
	}
	where := Matching(`walk.kind = ?`, keyText(query.Kind))
	if query.Namespace != "" {
		where.And(`walk.namespace = ?`, keyText(query.Namespace))
		where.AndIf(after.Namespace == query.Namespace, `walk.name > ?`, keyText(after.Name))
	} else if after.Namespace != "" {
		where.And(`(walk.namespace, walk.name) > ` + where.list(after.Namespace, after.Name))
	}
	// Scalar subqueries leave neither planner a join order to get wrong.
	columns := `walk.version, walk.body FROM resources`
	if len(terms) > 0 {
		const stored = ` FROM resources` + sameResource
		columns = `(SELECT version` + stored + `), (SELECT body` + stored + `) FROM resource_terms`
		where.And(`walk.term = ?`, keyText(terms[0]))
		for _, term := range terms[1:] {
			where.And(hasTerm(`term = ?`, true), keyText(term))
		}
	}
	for _, filter := range filters {
		where.And(hasTerm(labelCondition(filter, where), !filter.Not))
	}
	const statement = `SELECT walk.kind, %s AS walk WHERE %s ORDER BY walk.namespace, walk.name LIMIT %d`
	return fmt.Sprintf(statement, columns, where, limit), where.Args
}

const sameResource = " WHERE kind = walk.kind AND namespace = walk.namespace AND name = walk.name"

func hasTerm(condition string, wanted bool) string {
	test := "(SELECT 1 FROM resource_terms" + sameResource + " AND " + condition + " LIMIT 1) IS "
	if wanted {
		return test + "NOT NULL"
	}
	return test + "NULL"
}

func labelCondition(requirement resource.Requirement, where *Where) string {
	if len(requirement.Values) == 0 {
		// A label's value is ASCII, so it sorts below DEL.
		prefix := resource.LabelTerm(requirement.Key, "")
		return "term BETWEEN " + where.placeholder(prefix) + " AND " + where.placeholder(prefix+"\x7f")
	}
	terms := make([]string, len(requirement.Values))
	for i, value := range requirement.Values {
		terms[i] = resource.LabelTerm(requirement.Key, value)
	}
	return "term IN " + where.list(terms...)
}
