package report_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

func TestEnvironmentsThatShareAChangeShareALine(t *testing.T) {
	var environments []report.Environment
	for _, name := range []string{"a", "b", "c"} {
		each, replicas := environment(name), 2
		if name == "c" {
			replicas = 5
		}
		each.Changes = diff(objects(t, workload("shop:1.0", 2)), objects(t, workload("shop:1.1", replicas)))
		environments = append(environments, each)
	}
	table := write(t, report.NewReport(environments), report.Table, report.Style{})
	const want = "a, b, c: image registry.example/shop:1.0 → 1.1\nc: changes spec.replicas of Deployment/shop\n"
	if !strings.HasPrefix(table, "PASS") || !strings.Contains(table, want) {
		t.Error(table)
	}
}

func TestChangedFieldsAreNamedByPath(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: a, labels: {%s}}, spec: {containers: [%s]}}"
	base := objects(t, fmt.Sprintf(pod, "a.b/c: x", "{name: web, image: a, args: [x], ports: [{containerPort: 1}]}"))
	for _, tc := range []struct{ labels, containers, want string }{
		{"a.b/c: z", "{name: web, image: b, args: [x], ports: [{containerPort: 1}]}", "[metadata.labels[a.b/c]] [{a b}]"},
		{"a.b/c: x", "{name: web, image: a, args: [z], ports: [{containerPort: 2}]}",
			"[spec.containers[web].args spec.containers[web].ports[0].containerPort] []"},
		{"a.b/c: x", "{name: first, image: c}, {name: web, image: a, args: [x], ports: [{containerPort: 1}]}",
			"[spec.containers[first]] [{ c}]"},
	} {
		change := diff(base, objects(t, fmt.Sprintf(pod, tc.labels, tc.containers)))[0]
		if got := fmt.Sprint(change.Fields, change.Images); got != tc.want {
			t.Errorf("got %s, want %s", got, tc.want)
		}
	}
}

func TestAGreenCommentIsShortBeforeItsFirstFold(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		text := strings.Repeat(rapid.SampledFrom([]string{"語", "<", "a"}).Draw(rt, "unit"), rapid.IntRange(1, 400).Draw(rt, "length"))
		var environments []report.Environment
		for i := range rapid.IntRange(1, 60).Draw(rt, "environments") {
			name := fmt.Sprint(i, text)
			each := environment(name, violation(finding.Warn, name, text), violation(finding.Undecided, "old", name))
			each.Compare(each.Findings[1:2:2])
			for _, action := range []report.Action{report.Added, report.Modified, report.Deleted} {
				each.Changes = append(each.Changes, report.ObjectChange{
					Action: action, Resource: "Pod/" + name, Fields: []string{name}, Images: []report.ImageChange{{New: name}}, Diff: text,
				})
			}
			environments = append(environments, each)
		}
		result := report.NewReport(environments)
		result.App, result.Notes = "shop", []string{text}
		comment := result.Output("policy-validation", commit, "https://signalbox.example/checks/1").Comment
		glance, _, _ := strings.Cut(comment, "<details>")
		if len(glance) >= 2000 || len(comment) > 24<<10 || !strings.Contains(glance, "🗑️") || strings.Contains(glance, "| old |") {
			rt.Fatalf("%d of %d bytes before the fold:\n%s", len(glance), len(comment), glance)
		}
	})
}
