package policyimpact_test

import (
	"context"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

func loading(spec string) func(context.Context, string) (bundle.Bundle, error) {
	return func(context.Context, string) (bundle.Bundle, error) {
		objects, err := manifest.Parse("policy.yaml", []byte(policy(spec)))
		if err != nil {
			return bundle.Bundle{}, err
		}
		return bundle.New(bundle.Source{}, objects)
	}
}

func TestCompare(t *testing.T) {
	for name, tc := range map[string]struct {
		old, current string
		verdict      report.Verdict
		impact       report.Impact
	}{
		"no effect":                    {"red: warn", "red: warn, green: deny", report.Pass, report.Impact{}},
		"a new denial":                 {"", "red: deny", report.Deny, report.Impact{StartRefused: 1}},
		"Audit becomes Enforce":        {"red: warn", "red: deny", report.Deny, report.Impact{StartRefused: 1}},
		"Enforce becomes Audit":        {"red: deny", "red: warn", report.Pass, report.Impact{StopRefused: 1}},
		"one starts and one stops":     {"red: deny", "blue: deny", report.Deny, report.Impact{StartRefused: 1, StopRefused: 1}},
		"a denial that stays":          {"red: deny", "red: deny", report.Warn, report.Impact{StillRefused: 1}},
		"a new warning":                {"", "blue: warn", report.Warn, report.Impact{NewlyWarned: 1}},
		"a denial becomes undecided":   {"red: deny", "red: undecided", report.Warn, report.Impact{NewlyWarned: 1}},
		"new policies that are broken": {"red: deny", "invalid: yes", report.Error, report.Impact{Unevaluated: 2}},
		"old policies that are broken": {"[", "", report.Error, report.Impact{Unevaluated: 2}},
	} {
		request := predict.Request{Change: predict.Change{Head: tree.Of(app(map[string]string{"prod/a": "red", "prod/b": "blue"})), App: "shop"}}
		request.Clusters = predict.Alike{Load: loading(tc.current)}
		report := validator().ComparePolicies(t.Context(), request, loading(tc.old))
		if tc.impact.Environments = 2; report.Verdict != tc.verdict || *report.Impact != tc.impact {
			t.Errorf("%s: got %s and %+v, want %s and %+v", name, report.Verdict, *report.Impact, tc.verdict, tc.impact)
		}
	}
}
