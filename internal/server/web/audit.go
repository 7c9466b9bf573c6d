package web

import (
	"cmp"
	"context"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

type auditPage struct {
	listing[auditRow]
	Query    resource.AuditQuery
	Kinds    []resource.Grantable
	Outcomes []string
	Filtered bool
}

type auditRow struct {
	resource.AuditEvent
	Signal signal
}

func showAudit(ctx context.Context, v *visit) (reply, error) {
	data := auditPage{Kinds: resource.Grantables(), Outcomes: resource.AuditOutcomes(), Query: resource.AuditQuery{
		Subject: v.param("subject"), Kind: v.param("kind"), Namespace: v.param("namespace"), Name: v.param("name"),
		Outcome: v.param("outcome"), Continue: v.param("continue"),
	}}
	asked := data.Query
	data.Filtered = cmp.Or(asked.Subject, asked.Kind, asked.Namespace, asked.Name, asked.Outcome) != ""
	if !v.mayList(resource.KindAuditEvent, "") {
		data.Barred = resource.KindAuditEvent
		return page("audit", "Audit log", data), nil
	}
	events, err := v.view.Audit(ctx, data.Query)
	data.Next = v.nextPage(events.Continue)
	for _, event := range events.Items {
		shown := signal{Aspect: green, Label: sentence(event.Outcome)}
		switch event.Outcome {
		case resource.Refused:
			shown.Aspect = red
		case resource.Staged:
			shown.Aspect = amber
		case resource.Done:
			shown.Aspect = dark
		}
		data.Rows = append(data.Rows, auditRow{event, shown})
	}
	return page("audit", "Audit log", data), err
}
