package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

const maxAuditDetailBytes = 8 << 10

// Append adds an event to the audit log and returns its ID. It needs a transaction.
func (r Resources) Append(ctx context.Context, event resource.AuditEvent) (id int64, err error) {
	err = r.q.QueryRow(ctx, `
		INSERT INTO audit_events (happened_at, subject, source, verb, kind, namespace, name, outcome, detail, object)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING id`,
		event.Time, keyText(event.Subject), event.Source, keyText(event.Verb), keyText(event.Kind), keyText(event.Namespace),
		keyText(event.Name), event.Outcome, clippedText(event.Detail, maxAuditDetailBytes), string(event.Object)).Scan(&id)
	if err != nil {
		return 0, fmt.Errorf("write the audit log: %w", err)
	}
	return id, nil
}

// Events returns a page of the audit log, newest first, from the given namespaces or, with none, from all of it.
func (r Resources) Events(ctx context.Context, query resource.AuditQuery, namespaces []string) (resource.AuditPage, error) {
	var args parameters
	where := []string{"happened_at >= " + args.add(query.Since)}
	for _, filter := range [][2]string{
		{"subject", query.Subject}, {"source", query.Source}, {"verb", query.Verb}, {"kind", query.Kind},
		{"namespace", query.Namespace}, {"name", query.Name}, {"outcome", query.Outcome},
	} {
		if filter[1] != "" {
			where = append(where, filter[0]+" = "+args.add(keyText(filter[1])))
		}
	}
	if len(namespaces) > 0 {
		where = append(where, "namespace IN "+args.addAll(namespaces))
	}
	if query.Continue != "" {
		before, err := strconv.ParseInt(query.Continue, 10, 64)
		if err != nil {
			return resource.AuditPage{}, resource.BadContinue()
		}
		where = append(where, "id < "+args.add(before))
	}
	size := resource.PageSize(query.Limit)
	events, err := All(ctx, r.q, scanEvent, fmt.Sprintf(`
		SELECT id, happened_at, subject, source, verb, kind, namespace, name, outcome, detail, object
		FROM audit_events WHERE %s ORDER BY id DESC LIMIT %d`, strings.Join(where, " AND "), size+1), args...)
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
	err = r.q.QueryRow(ctx, `SELECT EXISTS (`+ofResource+` AND id = $4) AND NOT EXISTS (`+ofResource+` AND id > $4 AND outcome IN ($5, $6))`,
		append(keyOf(ref), id, resource.Created, resource.Configured)...).Scan(&still)
	return still, err
}

func scanEvent(row Scanner) (e resource.AuditEvent, err error) {
	var object string
	err = row.Scan(&e.ID, Time(&e.Time), &e.Subject, &e.Source, &e.Verb, &e.Kind, &e.Namespace, &e.Name, &e.Outcome, &e.Detail, &object)
	if object != "" {
		e.Object = []byte(object)
	}
	return e, err
}
