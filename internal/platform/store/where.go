package store

import (
	"strconv"
	"strings"
)

// Where builds a WHERE clause and its arguments. A condition always counts, whatever its values:
// to match any value, leave it out.
type Where struct {
	Args    []any
	clauses []string
}

// Matching starts a clause with a condition, as [Where.And] takes it.
func Matching(condition string, values ...any) *Where { return new(Where).And(condition, values...) }

// And requires a condition, in which each ? stands for the next value.
func (w *Where) And(condition string, values ...any) *Where {
	for _, value := range values {
		condition = strings.Replace(condition, "?", w.placeholder(value), 1)
	}
	w.clauses = append(w.clauses, condition)
	return w
}

// AndIf is And for a filter that need not be given.
func (w *Where) AndIf(given bool, condition string, values ...any) *Where {
	if given {
		w.And(condition, values...)
	}
	return w
}

func (w *Where) String() string { return strings.Join(w.clauses, " AND ") }

func (w *Where) placeholder(value any) string {
	w.Args = append(w.Args, value)
	return "$" + strconv.Itoa(len(w.Args))
}

// list returns the placeholders of some keys, for IN.
func (w *Where) list(keys ...string) string {
	placeholders := make([]string, len(keys))
	for i, key := range keys {
		placeholders[i] = w.placeholder(keyText(key))
	}
	return "(" + strings.Join(placeholders, ", ") + ")"
}

// valuesOf returns rows of placeholders for an INSERT, and their arguments.
func valuesOf(rows [][]any) (string, []any) {
	var w Where
	tuples := make([]string, len(rows))
	for i, row := range rows {
		placeholders := make([]string, len(row))
		for j, value := range row {
			placeholders[j] = w.placeholder(value)
		}
		tuples[i] = "(" + strings.Join(placeholders, ", ") + ")"
	}
	return " VALUES " + strings.Join(tuples, ", "), w.Args
}
