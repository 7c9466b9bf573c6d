package tracks_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

// bigRegistry serves 10,000 tags over HTTP: three releases a day, a taint on every fiftieth, and
// tracks that are up to date. It answers from a map, so nearly all the work is the client's.
func bigRegistry(t testing.TB) *registrytest.Registry {
	digests := map[string]string{}
	for i := 0; len(digests) < 10_000; i++ {
		version := fmt.Sprintf("%s-%02d", today.AddDate(0, 0, -i/3).Format("06.01.02"), 3-i%3)
		digests[version] = fmt.Sprintf("sha256:%064x", i)
		if i%50 == 49 {
			digests[version+"_tainted"] = digests[version]
		}
		if track, ok := map[int]string{0: "latest", 14 * 3: "standard", 28 * 3: "trailing"}[i]; ok {
			digests[track] = digests[version]
		}
	}
	tags := slices.Sorted(maps.Keys(digests))
	registry := registrytest.InMemory(t)
	registry.Intercept("", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		if _, tag, ok := strings.Cut(r.URL.Path, "/manifests/"); ok {
			w.Header().Set("Docker-Content-Digest", digests[tag])
			w.Header().Set("Content-Type", "application/vnd.oci.image.index.v1+json")
			w.Header().Set("Content-Length", "1")
		} else if strings.HasSuffix(r.URL.Path, "/tags/list") {
			first, _ := slices.BinarySearch(tags, r.FormValue("last")+"\x00")
			_ = json.NewEncoder(w).Encode(map[string]any{"tags": tags[first:min(first+1000, len(tags))]})
		}
	})
	return registry
}

func beyondTheList(registry *registrytest.Registry) int {
	return len(registry.Requests("")) - len(registry.Requests("GET tags/list"))
}

func TestTenThousandTagsTakeFewRequests(t *testing.T) {
	registry := bigRegistry(t)
	plan := planOf(t, registry.Open(), defaultRules(tracks.CalVer))
	if len(plan.Writes()) > 0 || len(plan.Warnings) > 0 || beyondTheList(registry) > 30 {
		t.Errorf("planned %+v with %d requests beyond the list", plan, beyondTheList(registry))
	}
}

func processCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func BenchmarkPlanTenThousandTags(b *testing.B) {
	registry := bigRegistry(b)
	b.ReportAllocs()
	before := processCPU(b)
	for b.Loop() {
		if plan, err := tracks.NewPlan(b.Context(), registry.Open(), defaultRules(tracks.CalVer), today); err != nil || len(plan.Writes()) > 0 {
			b.Fatal(plan, err)
		}
	}
	// The stand-in registry runs in this process, so this is an upper bound.
	b.ReportMetric((processCPU(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
	b.ReportMetric(float64(beyondTheList(registry))/float64(b.N), "requests-beyond-list/op")
}
