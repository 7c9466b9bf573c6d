package cli

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

type auditFlags struct {
	clientFlags
	output                                outputFlag
	subject, source, verb, outcome, since string
	limit                                 uint
}

func auditCommand() *cobra.Command {
	var f auditFlags
	command := &cobra.Command{
		Use:               "audit [KIND [NAME]]",
		Short:             "Show who wrote what and who was refused, newest first",
		Example:           "  signalbox audit project web\n  signalbox audit --outcome refused --since 24h",
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: completeKinds,
		RunE:              f.show,
	}
	f.bind(command)
	f.bindNamespace(command)
	f.output.bind(command, "table", "json", "yaml")
	flags := command.Flags()
	flags.StringVar(&f.subject, "subject", "", "only this `SUBJECT`, such as admin or serviceaccount:default/ci")
	flags.StringVar(&f.source, "source", "", "only this `SOURCE`, such as api, web, train or replay")
	flags.StringVar(&f.verb, "verb", "", "only this `VERB`")
	flags.StringVar(&f.outcome, "outcome", "",
		"only this `OUTCOME`: created, configured, staged, deleted, done or refused")
	flags.StringVar(&f.since, "since", "", "only since `WHEN`: a duration such as 24h, or a time in RFC 3339")
	flags.UintVar(&f.limit, "limit", resource.DefaultPageSize, "at most `N` events; 0 for all")
	return command
}

func (f *auditFlags) show(cmd *cobra.Command, args []string) error {
	query := url.Values{
		"namespace": {f.namespaceFlag}, "subject": {f.subject}, "source": {f.source},
		"verb": {f.verb}, "outcome": {f.outcome}, "since": {f.since},
	}
	kind, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	query.Set("kind", kind)
	query.Set("name", name)
	if ago, err := resource.ParseDuration(f.since); err == nil {
		query.Set("since", time.Now().Add(-time.Duration(ago)).UTC().Format(time.RFC3339))
	} else if _, err := time.Parse(time.RFC3339, f.since); err != nil && f.since != "" {
		return usageErrorf("--since is %q; write it like 24h, 7d or 2026-01-31T09:00:00Z", f.since)
	}
	log, err := f.fetch(cmd, query)
	if err != nil {
		return err
	}
	if f.output.isData() {
		return f.output.write(cmd, log)
	}
	rows := make([][]resource.Column, len(log.Items))
	for i, event := range log.Items {
		rows[i] = []resource.Column{
			cell("TIME", event.Time.Format(time.RFC3339)), cell("SUBJECT", event.Subject),
			cell("SOURCE", event.Source), cell("VERB", event.Verb),
			cell("NAMESPACE", event.Namespace), cell("RESOURCE", strings.TrimSuffix(event.Kind+"/"+event.Name, "/")),
			cell("OUTCOME", event.Outcome), cell("DETAIL", event.Detail),
		}
	}
	err = writeColumns(cmd.OutOrStdout(), rows)
	if len(rows) == 0 {
		cmd.PrintErrln("No events found.")
	} else if log.Continue != "" {
		cmd.PrintErrln("There are older events; raise --limit to see them.")
	}
	return err
}

func (f *auditFlags) fetch(cmd *cobra.Command, query url.Values) (resource.AuditPage, error) {
	log := resource.AuditPage{Items: []resource.AuditEvent{}}
	client, err := f.client()
	for more := err == nil; more; more = err == nil && log.Continue != "" && uint(len(log.Items)) != f.limit {
		size := uint(resource.MaxPageSize)
		if f.limit > 0 {
			size = min(size, f.limit-uint(len(log.Items)))
		}
		query.Set("limit", strconv.Itoa(int(size)))
		query.Set("continue", log.Continue)
		var page resource.AuditPage
		err = client.Do(cmd.Context(), http.MethodGet, "/v0/audit", query, nil, &page)
		log.Items, log.Continue = append(log.Items, page.Items...), page.Continue
	}
	return log, err
}
