package tracks_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

// aboveTrailing is how many releases of bigRegistry are newer than that of the last track.
const aboveTrailing = 28 * 3

// bigRegistry serves 10,000 tags over HTTP: three releases a day, a taint on every fiftieth, and
// tracks that are up to date. It answers from maps, so nearly all the work is the client's.
func bigRegistry(t testing.TB, scheme tracks.Scheme, latency time.Duration) *registrytest.Registry {
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	digests, contents := map[string]string{}, map[string]string{}
	store := func(content string) string {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content)))
		contents[digest] = content
		return digest
	}
	for i := 0; len(digests) < 10_000; i++ {
		created := today.AddDate(0, 0, -i/3).Add(-time.Duration(i%3) * time.Hour)
		version := fmt.Sprintf("%s-%02d", created.Format("06.01.02"), 3-i%3)
		if scheme == tracks.SemVer {
			version = fmt.Sprintf("1.%d.%d", 5000-i/3, 2-i%3)
		}
		config := fmt.Sprintf(`{"created": %q}`, created.Format(time.RFC3339))
		digests[version] = store(fmt.Sprintf(`{"config": {"digest": %q, "size": %d}}`, store(config), len(config)))
		if i%50 == 49 {
			digests[version+"_tainted"] = digests[version]
		}
		if track, ok := map[int]string{0: "latest", 14 * 3: "standard", aboveTrailing: "trailing"}[i]; ok {
			digests[track] = digests[version]
		}
	}
	tags := slices.Sorted(maps.Keys(digests))
	registry := registrytest.InMemory(t)
	registry.Intercept("", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		time.Sleep(latency)
		if strings.HasSuffix(r.URL.Path, "/tags/list") {
			first, _ := slices.BinarySearch(tags, r.FormValue("last")+"\x00")
			_ = json.NewEncoder(w).Encode(map[string]any{"tags": tags[first:min(first+1000, len(tags))]})
			return
		}
		digest := path.Base(r.URL.Path)
		if tagged, isTag := digests[digest]; isTag {
			digest = tagged
		}
		w.Header().Set("Docker-Content-Digest", digest)
		w.Header().Set("Content-Type", manifestType)
		w.Header().Set("Content-Length", fmt.Sprint(len(contents[digest])))
		_, _ = w.Write([]byte(contents[digest]))
	})
	return registry
}

func beyondTheList(registry *registrytest.Registry) int {
	return len(registry.Requests("")) - len(registry.Requests("GET tags/list"))
}

func TestTenThousandTagsTakeFewRequests(t *testing.T) {
	// A SemVer release above a track has its tag read by every plan, and its age by a client's first.
	for scheme, limits := range map[tracks.Scheme][]int{
		tracks.CalVer: {30, 30}, tracks.SemVer: {30 + 3*aboveTrailing, 30 + aboveTrailing},
	} {
		registry := bigRegistry(t, scheme, 0)
		client := oci.New(registry.Options())
		for _, limit := range limits {
			repository, err := client.Repository(registry.Repository)
			if err != nil {
				t.Fatal(err)
			}
			before := beyondTheList(registry)
			plan := planOf(t, repository, defaultRules(scheme))
			if made := beyondTheList(registry) - before; len(plan.Writes()) > 0 || len(plan.Warnings) > 0 || made > limit {
				t.Errorf("%s: planned %+v with %d requests beyond the list, want at most %d", scheme, plan, made, limit)
			}
		}
	}
}

func processCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func BenchmarkPlanTenThousandTags(b *testing.B) { benchmarkPlan(b, tracks.CalVer, 0) }

func BenchmarkPlanTenThousandSemVerTags(b *testing.B) {
	b.Run("loopback", func(b *testing.B) { benchmarkPlan(b, tracks.SemVer, 0) })
	b.Run("20ms away", func(b *testing.B) { benchmarkPlan(b, tracks.SemVer, 20*time.Millisecond) })
}

func benchmarkPlan(b *testing.B, scheme tracks.Scheme, latency time.Duration) {
	registry := bigRegistry(b, scheme, latency)
	b.ReportAllocs()
	before := processCPU(b)
	for b.Loop() {
		if plan, err := tracks.NewPlan(b.Context(), registry.Open(), defaultRules(scheme), today); err != nil || len(plan.Writes()) > 0 {
			b.Fatal(plan, err)
		}
	}
	// The stand-in registry runs in this process, so this is an upper bound.
	b.ReportMetric((processCPU(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
	b.ReportMetric(float64(beyondTheList(registry))/float64(b.N), "requests-beyond-list/op")
}
