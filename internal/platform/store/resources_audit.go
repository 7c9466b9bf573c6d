package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

const maxAuditDetailBytes = 8 << 10

// Append adds an event to the audit log and returns its ID. It needs a transaction.
func (r Resources) Append(ctx context.Context, event resource.AuditEvent) (id int64, err error) {
	err = r.q.QueryRow(ctx, `
		INSERT INTO audit_events (happened_at, subject, source, verb, kind, namespace, name, outcome, detail, object)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING id`,
		event.Time, keyText(event.Subject), event.Source, keyText(event.Verb), keyText(event.Kind), keyText(event.Namespace),
		keyText(event.Name), event.Outcome, Clip(event.Detail, maxAuditDetailBytes), string(event.Object)).Scan(&id)
	if err != nil {
		return 0, fmt.Errorf("write the audit log: %w", err)
	}
	return id, nil
}

// Events returns a page of the audit log, newest first, from the given namespaces. resource.Wildcard
// stands for all of it.
func (r Resources) Events(
	ctx context.Context, query resource.AuditQuery, namespaces []string,
) (resource.AuditPage, error) {
	// Adding 0 keeps a planner from sorting the whole log to use an index. The first ID ends the walk.
	const first = `(SELECT min(id + 0) FROM audit_events WHERE happened_at >= ?)`
	where := Matching(`TRUE`).
		AndIf(!query.Since.IsZero(), `happened_at + 0 >= ? AND id >= `+first, query.Since, query.Since)
	for _, filter := range [][2]string{
		{"subject", query.Subject}, {"source", query.Source}, {"verb", query.Verb}, {"kind", query.Kind},
		{"namespace", query.Namespace}, {"name", query.Name}, {"outcome", query.Outcome},
	} {
		where.AndIf(filter[1] != "", filter[0]+` = ?`, keyText(filter[1]))
	}
	if !slices.Contains(namespaces, resource.Wildcard) {
		where.And(`namespace IN ` + where.list(namespaces...))
	}
	if query.Continue != "" {
		before, err := strconv.ParseInt(query.Continue, 10, 64)
		if err != nil {
			return resource.AuditPage{}, resource.BadContinue()
		}
		where.And(`id < ?`, before)
	}
	size := resource.PageSize(query.Limit)
	events, err := All(ctx, r.q, scanEvent, fmt.Sprintf(`
		SELECT id, happened_at, subject, source, verb, kind, namespace, name, outcome, detail, object
		FROM audit_events WHERE %s ORDER BY id DESC LIMIT %d`, where, size+1), where.Args...)
	if err != nil {
		return resource.AuditPage{}, fmt.Errorf("read the audit log: %w", err)
	}
	page := resource.AuditPage{Items: append([]resource.AuditEvent{}, events[:min(size, len(events))]...)}
	if len(events) > size {
		page.Continue = strconv.FormatInt(events[size-1].ID, 10)
	}
	return page, nil
}

// StillDeclared reports whether a version is one of the resource's, and only its status has been written since.
func (r Resources) StillDeclared(ctx context.Context, ref resource.Ref, version string) (still bool, err error) {
	id, _ := strconv.ParseInt(version, 10, 64) // No event has the ID 0.
	const ofResource = `SELECT 1 FROM audit_events WHERE kind = $1 AND namespace = $2 AND name = $3`
	err = r.q.QueryRow(ctx, `SELECT EXISTS (`+ofResource+` AND id = $4)
		AND NOT EXISTS (`+ofResource+` AND id > $4 AND outcome IN ($5, $6))`,
		append(keyOf(ref), id, resource.Created, resource.Configured)...).Scan(&still)
	return still, err
}

func scanEvent(row Scanner) (e resource.AuditEvent, err error) {
	var object string
	err = row.Scan(&e.ID, Time(&e.Time), &e.Subject, &e.Source, &e.Verb,
		&e.Kind, &e.Namespace, &e.Name, &e.Outcome, &e.Detail, &object)
	if object != "" {
		e.Object = []byte(object)
	}
	return e, err
}
