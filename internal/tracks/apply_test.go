package tracks_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/tracks"
)

func TestPromotePrintsHeldLinesFirst(t *testing.T) {
	for tags, want := range map[string]string{
		calver + "standard=a standard_hold=a trailing_hold=b": `standard: held at standard_hold, skipping promotion
trailing (held) -> reconcile to trailing_hold (b)
DRY-RUN would point acme/app:trailing -> b
latest -> 27.03.31-1 (f)
DRY-RUN would point acme/app:latest -> f
`,
		calver + "latest=f standard_hold=a trailing=b trailing_hold=b": `standard (held) -> reconcile to standard_hold (a)
DRY-RUN would point acme/app:standard -> a
trailing: held at trailing_hold, skipping promotion
no track moves needed
`,
	} {
		registry := registryOf(tags)
		var out strings.Builder
		tracks.Promote(t.Context(), registry, planOf(t, registry, defaultRules(tracks.CalVer)), false, &out)
		if out.String() != want || !maps.Equal(registry.tags, registryOf(tags).tags) {
			t.Errorf("printed:\n%swant:\n%sleaving %v", &out, want, registry.tags)
		}
	}
}

func TestAFailureSaysWhatLanded(t *testing.T) {
	registry := registryOf(calver + "latest=e")
	registry.broken = "standard"
	outcome := tracks.Promote(t.Context(), registry, planOf(t, registry, defaultRules(tracks.CalVer)), true, io.Discard)
	const want = "write standard: refused\nlanded: latest -> 27.03.31-1 (f)\nnot done: standard -> 27.03.17-1 (d), trailing -> 27.03.03-1 (b)"
	if outcome.Err == nil || outcome.Err.Error() != want || registry.tags["trailing"] != "" {
		t.Fatalf("error = %v, tags = %v", outcome.Err, registry.tags)
	}
	notice, _ := outcome.Notice("acme/app", "")
	if lines := []string{"write standard: refused", "What did land:", "• latest → 27.03.31-1 (f), from 27.03.18-1"}; !slices.Equal(notice.Lines, lines) {
		t.Errorf("notice = %q", notice.Lines)
	}
}

func TestFault20AMoveYieldsToAnotherWriter(t *testing.T) {
	for _, tag := range []string{"standard", "standard_hold", "27.03.17-1_tainted"} {
		registry := registryOf(calver + "latest=f standard=a trailing=b")
		plan := planOf(t, registry, defaultRules(tracks.CalVer))
		registry.tags[tag] = "e"
		want := maps.Clone(registry.tags)
		if outcome := tracks.Promote(t.Context(), registry, plan, true, io.Discard); !errors.Is(outcome.Err, tracks.ErrDrifted) || !maps.Equal(registry.tags, want) {
			t.Errorf("after a write to %s: %v, leaving %v", tag, outcome.Err, registry.tags)
		}
	}
}

func TestConfirm(t *testing.T) {
	const before, drifted = calver + "latest=e standard=a trailing=a ", "drifted"
	approved := planOf(t, registryOf(before), defaultRules(tracks.CalVer))
	for change, want := range map[string]string{
		"":                     "latest=f standard=d trailing=b",
		"latest=f":             "standard=d trailing=b",
		"27.03.31-2=g":         "standard=d trailing=b",
		"27.03.17-1_tainted=d": drifted,
		"27.03.17-1=rebuilt":   drifted,
		"27.03.17-2=g":         drifted,
		"standard_hold=a":      drifted,
		"trailing=b":           drifted,
	} {
		confirmed, err := tracks.Confirm(approved, planOf(t, registryOf(before+change), approved.Rules))
		got := brief(confirmed.Writes())
		if errors.Is(err, tracks.ErrDrifted) {
			got += drifted
		}
		if got != want {
			t.Errorf("after %q: %q, want %q", change, got, want)
		}
	}
	if _, err := tracks.Confirm(approved, planOf(t, registryOf(before), defaultRules(tracks.SemVer))); !errors.Is(err, tracks.ErrDrifted) {
		t.Errorf("under other rules: %v", err)
	}
}

func savedPlan(t testing.TB) string {
	plan, err := tracks.NewPlan(t.Context(), registryOf(calver), defaultRules(tracks.CalVer), today)
	saved, encoding := json.MarshalIndent(tracks.NewReport(plan, false, tracks.Outcome{}), "", " ")
	if err := errors.Join(err, encoding); err != nil {
		t.Fatal(err)
	}
	return string(saved)
}

func TestReadPlan(t *testing.T) {
	saved := savedPlan(t)
	wide := []byte{0xff, 0xfe} // as PowerShell redirects
	for _, b := range []byte(saved) {
		wide = append(wide, b, 0)
	}
	for _, text := range []string{saved, "\ufeff" + strings.ReplaceAll(saved, "\n", "\r\n"), string(wide)} {
		if plan, err := tracks.ReadPlan("plan.json", strings.NewReader(text)); brief(plan.Moves) != "latest=f standard=d trailing=b" {
			t.Errorf("%.20q: %+v, %v", text, plan, err)
		}
	}
	for text, want := range map[string]string{
		strings.Repeat(" ", 2):     "empty",
		"{}":                       "its format is 0",
		saved[:len(saved)/2]:       "unexpected end",
		saved + saved:              "after top-level value",
		strings.Repeat(" ", 2<<20): "larger than 1 MiB",
		strings.Replace(saved, `"track": "latest"`, `"track": "27.02.01-1"`, 1): "not one of its tracks",
		strings.Replace(saved, `"dryRun"`, `"error": "x", "dryRun"`, 1):         "failed",
	} {
		if _, err := tracks.ReadPlan("plan.json", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "plan.json") {
			t.Errorf("%.20q: %v, want %q", text, err, want)
		}
	}
}

func FuzzReadPlan(f *testing.F) {
	f.Add([]byte(savedPlan(f)))
	f.Add([]byte(`{"format": 1, "today": "x"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if plan, err := tracks.ReadPlan("plan.json", bytes.NewReader(data)); err == nil {
			if _, err := tracks.Confirm(plan, plan); err != nil {
				t.Errorf("a plan differs from itself: %v", err)
			}
		}
	})
}
