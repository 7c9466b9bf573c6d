//go:build unix

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv/workdir"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// fleet is a repository in which every environment whose number ends in 3 is privileged, and
// every one that ends in 7 runs the tag latest.
type fleet struct {
	*workdir.Dir
	binary string
}

func refused(name string) bool { return strings.HasSuffix(name, "3") || strings.HasSuffix(name, "7") }

func example(elements ...string) string {
	return filepath.Join(append([]string{testenv.Root(), "examples"}, elements...)...)
}

func newFleet(t testing.TB, size int) fleet {
	t.Helper()
	files := map[string]string{"cicd.yaml": "deploy: {chart: {path: chart}}", "prod-1/base.yaml": "team: storefront"}
	for i := range size {
		values, tag := fmt.Sprintf("ingress: {host: shop-%d.example.com}\nresources: {requests: {cpu: %dm}}\n", i, 100+i), fmt.Sprintf("1.%d.0", i)
		switch i % 10 {
		case 3:
			values += "securityContext: {privileged: true, allowPrivilegeEscalation: true}\n"
		case 7:
			tag = "latest"
		}
		files[fmt.Sprintf("prod-1/env-%d/values.yaml", i)] = values
		files[fmt.Sprintf("prod-1/env-%d/release.yaml", i)] = release(tag)
	}
	dir := workdir.New(t, "gitops-shop", files)
	if err := os.CopyFS(dir.Join("chart"), os.DirFS(example("gitops-shop", "chart"))); err != nil {
		t.Fatal(err)
	}
	dir.Commit(nil)
	return fleet{dir, testenv.Binary(t)}
}

func release(tag string) string {
	return fmt.Sprintf("release: {image: {repository: registry.example.com/shop, tag: %s}}\n", tag)
}

// check fails unless so many environments are checked and just the right ones denied.
// It returns the peak memory of the largest process, in MiB.
func (f fleet) check(t testing.TB, environments int, args ...string) float64 {
	t.Helper()
	command := exec.CommandContext(t.Context(), f.binary, append([]string{
		"check", f.Path, "--kube-version", "1.34", "--output", "json",
		"--policies", example("gitops-prod-1", "30-policy"), "--policies", "testdata/policies.yaml",
	}, args...)...)
	command.Stderr = t.Output()
	output, _ := command.Output()
	var result report.Report
	if err := json.Unmarshal(output, &result); err != nil || len(result.Environments) != environments {
		t.Fatalf("want %d environments, got %v: %.2000s", environments, err, output)
	}
	for _, environment := range result.Environments {
		if want := map[bool]report.Verdict{true: report.Deny, false: report.Pass}[refused(environment.Name)]; environment.Verdict != want {
			t.Fatalf("%s is %s, want %s: %+v", environment.Name, environment.Verdict, want, environment.Findings)
		}
	}
	peak := float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / (1 << 10)
	if runtime.GOOS == "darwin" {
		peak /= 1 << 10
	}
	return peak
}

func TestTheFleetIsDeniedWhereItShouldBe(t *testing.T) { newFleet(t, 10).check(t, 10, "--all") }

func BenchmarkCheckAll(b *testing.B) {
	for _, size := range []int{1, 20, 200} {
		b.Run(fmt.Sprintf("environments=%d", size), func(b *testing.B) {
			f, peak := newFleet(b, size), 0.0
			for b.Loop() {
				peak = max(peak, f.check(b, size, "--all"))
			}
			b.ReportMetric(peak, "peak-MiB")
		})
	}
}

func BenchmarkCheckOneChangeOf200(b *testing.B) {
	f := newFleet(b, 200)
	f.Write(map[string]string{"prod-1/env-0/release.yaml": release("2.0.0")})
	for b.Loop() {
		f.check(b, 1, "--base", "HEAD")
	}
}
