package apply_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	. "github.com/signalbox-dev/signalbox/internal/access/apply/applytest" //nolint:revive // The tests' own vocabulary.
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func TestPagesHoldWhatKubernetesSelectorsSelect(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		random := rand.New(rand.NewPCG(1, 4))
		namespaces := []string{"a", "a-b", "b"}
		stored := map[[2]string]labels.Set{}
		for range 150 {
			key, set := [2]string{pick(random, namespaces...), fmt.Sprint(pick(random, "x", "x-", "y."), random.IntN(12))}, labels.Set{}
			for range random.IntN(4) {
				set[pick(random, "team", "tea", "acme.io/tier")] = pick(random, "", "web", "Web", "db")
			}
			project := Sample(t, resource.KindProject, key[0], key[1])
			project.Head().Metadata.Labels, stored[key] = set, set
			Put(t, service, project)
		}
		reader := Account(t, service, "a", "reader", Rule("list", "Project", "x*"))
		Apply(t, service, `
kind: Role
metadata: {namespace: b, name: reader}
spec: {rules: [{verbs: [list], kinds: [Project]}]}
---
kind: RoleBinding
metadata: {namespace: b, name: reader}
spec: {roleRef: {name: reader}, subjects: [{kind: ServiceAccount, namespace: a, name: reader}]}`)
		for range 120 {
			var parts []string
			for range random.IntN(3) {
				parts = append(parts, strings.ReplaceAll(pick(random, "K", "!K", "K=web", "K=", "K!=db", "K in (web,db)", "K notin (Web,db)"), "K", pick(random, "team", "tea", "acme.io/tier")))
			}
			text, subject := strings.Join(parts, ","), pick(random, admin, reader)
			selector, err := resource.ParseSelector(text)
			oracle, oracleErr := labels.Parse(text)
			if err != nil || oracleErr != nil {
				t.Fatal(err, oracleErr)
			}
			query := resource.Query{Kind: resource.KindProject, Namespace: pick(random, "", "a", "b"), Selector: selector, Limit: 1 + random.IntN(20)}
			var want, got [][2]string
			for key, set := range stored {
				visible := subject.Is(admin) || key[0] == "b" || key[0] == "a" && key[1][0] == 'x'
				if visible && oracle.Matches(set) && (query.Namespace == "" || key[0] == query.Namespace) {
					want = append(want, key)
				}
			}
			slices.SortFunc(want, func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
			for more := true; more; more = query.Continue != "" {
				page, err := service.As(subject, apply.SourceAPI).List(t.Context(), query)
				if err != nil || len(page.Items) > query.Limit || page.Continue != "" && len(page.Items) < query.Limit {
					t.Fatalf("a page of %d has %d items: %v", query.Limit, len(page.Items), err)
				}
				for _, item := range page.Items {
					got = append(got, [2]string{item.Head().Metadata.Namespace, item.Head().Metadata.Name})
				}
				query.Continue = page.Continue
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%s lists %q in %q:\n got %v\nwant %v", subject, text, query.Namespace, got, want)
			}
		}
		_, err := service.List(t.Context(), resource.Query{Kind: resource.KindProject, Continue: "!"})
		Refused(t, err, resource.ErrInvalid, "continue token")
	})
}

func TestTheAuditLogIsQueriedWithinOnesNamespaces(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		auditor := Account(t, service, "team", "auditor", Rule("list", "AuditEvent"))
		for _, namespace := range []string{"team", "other"} {
			Apply(t, service, SampleYAML(t, resource.KindProject, namespace, "web"))
		}
		view := service.As(auditor, apply.SourceWeb)
		var seen []string
		for query, more := (resource.AuditQuery{Limit: 3}), true; more; more = query.Continue != "" {
			page, err := view.Audit(t.Context(), query)
			if err != nil {
				t.Fatal(err)
			}
			for _, event := range page.Items {
				seen = append(seen, event.Namespace+"/"+event.Kind)
			}
			query.Continue = page.Continue
		}
		if got := strings.Join(seen, " "); got != "team/Project team/RoleBinding team/Role team/ServiceAccount" {
			t.Errorf("the auditor sees %s", got)
		}
		_, err := view.Audit(t.Context(), resource.AuditQuery{Namespace: "other"})
		Refused(t, err, resource.ErrForbidden)
		for query, want := range map[resource.AuditQuery]int{
			{Kind: "projects"}: 2, {Name: "web", Namespace: "other"}: 1, {Subject: "admin", Verb: "create"}: 2,
			{Source: apply.SourceWeb, Outcome: resource.Refused}: 1, {Since: time.Now().Add(time.Hour)}: 0, {Since: time.Now().Add(-time.Hour)}: 6,
		} {
			if got := Events(t, service, query); len(got) != want {
				t.Errorf("%+v gives %d events, want %d", query, len(got), want)
			}
		}
	})
}

func TestTheAuditLogShowsOnlyTheContentThatOneMayRead(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		auditor := Account(t, service, "default", "auditor", Rule("list", "AuditEvent"), Rule("get", "Release", "web"), Rule("list", "Project"))
		for _, kind := range []string{resource.KindRelease, resource.KindProject} {
			Put(t, service, Sample(t, kind, "default", "web"))
		}
		Put(t, service, Sample(t, resource.KindRelease, "default", "api"))
		page, err := service.As(auditor, apply.SourceAPI).Audit(t.Context(), resource.AuditQuery{})
		var shown []string
		for _, event := range page.Items {
			if event.Object != nil {
				shown = append(shown, event.Kind+"/"+event.Name[:3])
			}
		}
		if got := strings.Join(shown, " "); err != nil || len(page.Items) != 6 || got != "Project/web Release/web" {
			t.Errorf("of %d events, these have their content: %s (%v)", len(page.Items), got, err)
		}
	})
}

func TestTheDatabaseRefusesToChangeTheAuditLog(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		Put(t, apply.New(s, apply.Options{}), described("ci", ""))
		for _, statement := range []string{`UPDATE audit_events SET subject = 'nobody'`, `DELETE FROM audit_events`} {
			if _, err := s.Exec(t.Context(), statement); err == nil || !strings.Contains(err.Error(), "append-only") {
				t.Errorf("%s: %v", statement, err)
			}
		}
	})
}
