package apply_test

import (
	"fmt"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	. "github.com/signalbox-dev/signalbox/internal/access/apply/applytest" //nolint:revive // The tests' own vocabulary.
	"github.com/signalbox-dev/signalbox/internal/access/approval"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

func onEachDatabase(b *testing.B, bench func(b *testing.B, s *store.Store)) {
	b.Run("sqlite", func(b *testing.B) { bench(b, storetest.SQLite(b)) })
	b.Run("postgres", func(b *testing.B) { bench(b, storetest.Postgres(b)) })
}

// BenchmarkApply decodes and creates one project per transaction, as an account with a role,
// past an approval policy for another kind.
func BenchmarkApply(b *testing.B) {
	onEachDatabase(b, func(b *testing.B, s *store.Store) {
		service := apply.New(s, apply.Options{})
		approval.New(service, queuetest.New(b, s), approval.Options{})
		writer := Account(b, service, "default", "writer", Rule("apply", "Project"), Rule("use", "Repository", "acme/*"))
		Put(b, service, Sample(b, resource.KindApprovalPolicy, "default", "policy"))
		count := 0
		for ; b.Loop(); count++ {
			if result, err := Try(b, service, writer, SampleYAML(b, resource.KindProject, "default", fmt.Sprint("p", count))); result.Status != resource.Created {
				b.Fatal(result, err)
			}
		}
		b.ReportMetric(float64(count)/b.Elapsed().Seconds(), "applies/s")
	})
}

// BenchmarkListPage reads 100 resources from the middle of a list, plain and by a label that one in ten has.
func BenchmarkListPage(b *testing.B) {
	onEachDatabase(b, func(b *testing.B, s *store.Store) {
		service, filled := apply.New(s, apply.Options{}), 0
		view := service.As(Account(b, service, "default", "reader", Rule("list", "ServiceAccount")), apply.SourceAPI)
		for _, size := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(size), func(b *testing.B) {
				fill(b, s, filled, size)
				filled = size
				middle := resource.PageOf([]resource.Object{numbered(fmt.Sprint(firstNumber+size/2), ""), nil}, 1).Continue
				for name, text := range map[string]string{"plain": "", "label": "shard=3"} {
					selector, _ := resource.ParseSelector(text)
					query := resource.Query{Kind: resource.KindServiceAccount, Namespace: "default", Selector: selector, Continue: middle}
					b.Run(name, func(b *testing.B) {
						for b.Loop() {
							if page, err := view.List(b.Context(), query); len(page.Items) != resource.DefaultPageSize {
								b.Fatal(len(page.Items), err)
							}
						}
					})
				}
			})
		}
	})
}

// firstNumber gives all names one length.
const firstNumber = 1_000_000

func numbered(number, shard string) resource.Object {
	object := described("account-"+number, "one of very many")
	object.Metadata.Labels = map[string]string{"shard": shard}
	resource.SetDefaults(object)
	return object
}

// fill writes rows in bulk, since it is reading that is measured.
func fill(b *testing.B, s *store.Store, from, to int) {
	const rows = `WITH RECURSIVE n (i) AS (SELECT %d UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d)
		INSERT INTO %s SELECT 'ServiceAccount', 'default', 'account-' || i, %s FROM n`
	for table, values := range map[string]string{
		"resources":      fmt.Sprintf(`1, replace(replace('%s', 'NUMBER', '' || i), 'SHARD', '' || (i %% 10))`, resource.Encode(numbered("NUMBER", "SHARD"))),
		"resource_terms": fmt.Sprintf(`'%s' || (i %% 10)`, resource.LabelTerm("shard", "")),
	} {
		if _, err := s.Exec(b.Context(), fmt.Sprintf(rows, firstNumber+from, firstNumber+to, table, values)); err != nil {
			b.Fatal(err)
		}
	}
}
