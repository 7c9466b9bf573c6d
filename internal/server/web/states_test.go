package web

import (
	"net/http"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

func TestATrainShowsItsWindowsAndTheSearchForACulprit(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	const window = "mode: release-gated, timeZone: Asia/Tokyo, freezeWindows: [{start: 2001-12-24T18:00, end: 2001-12-26}]"
	applytest.Apply(t, r.Apply, strings.Replace(shopProject, "mode: release-gated", window, 1))
	name := applytest.Apply(t, r.Apply, "kind: ReleaseRun\nspec: {projectRef: {name: shop}}").Name
	b := r.admin()
	for want, search := range map[string]resource.CulpritSearch{
		"2 of the 3 are still suspected": {Passing: 1, Failing: 3},
		"fails from #2 on":               {Culprit: 2, Symptom: "ci failed"},
		"The branch moved":               {Abandoned: "the branch moved"},
	} {
		set := func(_ *apply.Tx, run *resource.ReleaseRun) error {
			run.Status.Search, run.Status.Changes = &search, nil
			for number := range 3 {
				run.Status.Changes = append(run.Status.Changes, resource.Change{Pin: resource.Pin{Number: number + 1}})
			}
			return nil
		}
		_, err := apply.SetStatus(t.Context(), r.Apply, "train", resource.DefaultNamespace, name, set)
		r.must(err)
		b.get(shopTrain).wants(http.StatusOK, want, "Dec 24, 2001, 18:00 to Dec 27, 2001, 00:00 (Asia/Tokyo)")
		if marked := strings.Contains(b.body, ">Culprit<"); marked != (search.Culprit > 0) {
			t.Errorf("with %+v, a change is marked: %t", search, marked)
		}
	}
}

func TestApprovalIsOfferedByTodaysPoliciesAndGeneration(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	applytest.Apply(t, r.Apply, shopProject)
	approves := applytest.Rule("approve", "Approval")
	first, second := r.account("first", approves), r.account("second", approves)
	policy := func(name string) {
		applytest.Apply(t, r.Apply, "kind: ApprovalPolicy\nmetadata: {name: "+name+"}\n"+
			"spec: {kinds: [Project], approvers: [{kind: ServiceAccount, name: "+name+"}]}")
	}
	ask := func(repository string) string {
		staged := applytest.Apply(t, r.Apply, strings.Replace(shopProject, "acme/shop", repository, 1))
		return "/approvals/default/" + staged.Approval
	}
	const offer, count = `value="approve"`, `class="count"`
	policy("first")
	request := ask("acme/cart")
	second.get(request).wants(http.StatusOK, "Generation 1 of the Project", "not among the approvers").lacks(offer, count)

	policy("second")
	second.get(request).wants(http.StatusOK, offer, count, "by the policy default/second")
	second.post(request+"/decide", "decision", "approve").wants(http.StatusOK, "nothing has changed yet").
		lacks(offer, count, "note green")

	for _, name := range []string{"first", "second"} {
		ref := resource.Ref{Kind: resource.KindApprovalPolicy, Namespace: resource.DefaultNamespace, Name: name}
		_, err := r.Apply.Delete(t.Context(), apply.Deletion{Subject: resource.Admin(), Source: apply.SourceAPI, Ref: ref})
		r.must(err)
	}
	ask("acme/till")
	first.get(request).wants(http.StatusOK, "has changed since this request", `value="reject"`).lacks(offer)
}

func TestNoStageIsGreenAfterOneThatFails(t *testing.T) {
	passing, failing := admission.StageResult{}, admission.StageResult{Steps: []admission.StepResult{{}, {Failed: true}}}
	var aspects []string
	for _, stage := range drawSync([]admission.StageResult{passing, failing, passing, failing}) {
		aspects = append(aspects, stage.Signal.Aspect)
	}
	if got := strings.Join(aspects, " "); got != "green red dark red" {
		t.Errorf("got %s", got)
	}
}
