package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// maxKeyBytes is above every valid name and below what PostgreSQL can index.
const maxKeyBytes = 1024

// Resources is the tables of resources, their audit log and the identities that write them.
// It reviews no access, and only the apply path may write through it.
type Resources struct{ q Querier }

// ResourcesIn returns the tables as a Store or a Tx sees them.
func ResourcesIn(q Querier) Resources { return Resources{q} }

// Get wraps resource.ErrNotFound for a resource that does not exist.
func (r Resources) Get(ctx context.Context, ref resource.Ref) (resource.Object, error) {
	object, err := scanResource(r.q.QueryRow(ctx,
		`SELECT kind, version, body FROM resources WHERE kind = $1 AND namespace = $2 AND name = $3`, keyOf(ref)...))
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil, resource.NotFound(ref)
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", ref, err)
	}
	return object, nil
}

// Referrers names the resources of any kind that have ref among their references.
func (r Resources) Referrers(ctx context.Context, ref resource.Ref) ([]resource.Ref, error) {
	return All(ctx, r.q, func(row Scanner) (found resource.Ref, err error) {
		err = row.Scan(&found.Kind, &found.Namespace, &found.Name)
		return found, err
	}, `SELECT kind, namespace, name FROM resource_terms WHERE term = $1 ORDER BY kind, namespace, name`,
		keyText(resource.RefersTo(ref)))
}

// Any reports whether a resource of any kind has an index term, at a fraction of a list's cost.
func (r Resources) Any(ctx context.Context, term string) (found bool, err error) {
	err = r.q.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM resource_terms WHERE term = $1)`, keyText(term)).Scan(&found)
	return found, err
}

// Put stores an object as the given version. It replaces the version that the object carries,
// or nothing if it carries none, and fails if that is not what is stored.
func (r Resources) Put(ctx context.Context, object resource.Object, version int64) error {
	ref, metadata := resource.RefOf(object), &object.Head().Metadata
	replaced, _ := strconv.ParseInt(metadata.ResourceVersion, 10, 64)
	metadata.ResourceVersion = strconv.FormatInt(version, 10)
	args := append(keyOf(ref), version, string(resource.Encode(object)))
	statement := `INSERT INTO resources (kind, namespace, name, version, body) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT DO NOTHING`
	if replaced != 0 {
		args = append(args, replaced)
		statement = `UPDATE resources SET version = $4, body = $5
			WHERE kind = $1 AND namespace = $2 AND name = $3 AND version = $6`
	}
	written, err := r.q.Exec(ctx, statement, args...)
	if err != nil {
		return fmt.Errorf("write %s: %w", ref, err)
	}
	if written == 0 {
		return fmt.Errorf("write %s: it was written twice from one reading", ref)
	}
	return r.index(ctx, ref, resource.IndexTermsOf(object), replaced == 0)
}

// index makes terms the resource's only ones.
func (r Resources) index(ctx context.Context, ref resource.Ref, terms []string, isNew bool) error {
	for i, term := range terms {
		terms[i] = keyText(term)
	}
	slices.Sort(terms)
	if !isNew {
		stored, err := All(ctx, r.q, Column[string],
			`SELECT term FROM resource_terms WHERE kind = $1 AND namespace = $2 AND name = $3 ORDER BY term`, keyOf(ref)...)
		if err != nil || slices.Equal(stored, terms) {
			return err
		}
		if err := r.unindex(ctx, ref); err != nil {
			return err
		}
	}
	rows := make([][]any, len(terms))
	for i, term := range terms {
		rows[i] = append(keyOf(ref), term)
	}
	return r.insertNew(ctx, `resource_terms (kind, namespace, name, term)`, rows)
}

// insertNew adds the rows that a table, given with its columns, does not have.
func (r Resources) insertNew(ctx context.Context, table string, rows [][]any) error {
	for batch := range slices.Chunk(rows, batchRows) {
		values, args := valuesOf(batch)
		if _, err := r.q.Exec(ctx, `INSERT INTO `+table+values+` ON CONFLICT DO NOTHING`, args...); err != nil {
			return err
		}
	}
	return nil
}

func (r Resources) unindex(ctx context.Context, ref resource.Ref) error {
	_, err := r.q.Exec(ctx, `DELETE FROM resource_terms WHERE kind = $1 AND namespace = $2 AND name = $3`, keyOf(ref)...)
	return err
}

// Remove deletes a resource for good.
func (r Resources) Remove(ctx context.Context, ref resource.Ref) error {
	const remove = `DELETE FROM resources WHERE kind = $1 AND namespace = $2 AND name = $3`
	if _, err := r.q.Exec(ctx, remove, keyOf(ref)...); err != nil {
		return fmt.Errorf("remove %s: %w", ref, err)
	}
	return r.unindex(ctx, ref)
}

func scanResource(row Scanner) (resource.Object, error) {
	var kind string
	var version int64
	var body []byte
	if err := row.Scan(&kind, &version, &body); err != nil {
		return nil, err
	}
	object, err := resource.Unmarshal(kind, body)
	if err != nil {
		return nil, err
	}
	object.Head().Metadata.ResourceVersion = strconv.FormatInt(version, 10)
	return object, nil
}

func keyOf(ref resource.Ref) []any {
	return []any{keyText(ref.Kind), keyText(ref.Namespace), keyText(ref.Name)}
}

func keyText(text string) string { return Clip(text, maxKeyBytes) }

// Clip makes any text one that PostgreSQL takes, of at most limit bytes. Valid names pass unchanged.
func Clip(text string, limit int) string {
	text = strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), limit)], "\x00", "\uFFFD"), "\uFFFD")
	// What stands in for a byte is longer than it.
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
