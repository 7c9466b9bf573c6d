package request_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request/requesttest"
)

var object = requesttest.Object

func TestWhatAnAnswerComesTo(t *testing.T) {
	rule := request.Source{Policy: "p"}
	for name, tc := range map[string]struct {
		say  func(*request.Answer)
		want string
	}{
		"a warning":            {func(a *request.Answer) { a.Warn(rule, "x") }, "true"},
		"a denial":             {func(a *request.Answer) { a.Deny(rule, "x") }, "false"},
		"an undecided audit":   {func(a *request.Answer) { a.Undecided(rule, false, "x") }, "true"},
		"an undecided rule":    {func(a *request.Answer) { a.Undecided(rule, true, "x") }, "null"},
		"a denial beside it":   {func(a *request.Answer) { a.Undecided(rule, true, "x"); a.Deny(rule, "y") }, "false"},
		"our own trouble":      {func(a *request.Answer) { a.Fail(rule, errors.New("x")) }, "null"},
		"a need, once settled": {func(a *request.Answer) { _ = a.Need("x"); a.SettleNeeds(rule, true) }, "null"},
	} {
		var answer request.Answer
		tc.say(&answer)
		if got, _ := json.Marshal(answer.Admitted()); string(got) != tc.want {
			t.Errorf("%s: admitted is %s", name, got)
		}
	}
}

func TestTheOperationFollowsFromTheObjects(t *testing.T) {
	view, a := requesttest.View(t, ""), object("v1 ConfigMap", "a", "")
	for want, objects := range map[string][2]string{"CREATE": {a, ""}, "UPDATE": {a, a}, "DELETE": {"", a}} {
		r := requesttest.New(t, view, objects[0], objects[1])
		if string(r.GetOperation()) != want || r.GetName() != "a" || r.GetNamespace() != "shop" {
			t.Errorf("%s is %s of %s/%s", want, r.GetOperation(), r.GetNamespace(), r.GetName())
		}
	}
}

func TestMutatorsRunAgainOnlyAfterAChange(t *testing.T) {
	for value, want := range map[string]int{"same": 1, "other": 2} {
		r := requesttest.New(t, requesttest.View(t, ""), object("v1 ConfigMap", "a", "data: {a: same}"), "")
		calls := 0
		r.Mutate(t.Context(), func(_ context.Context, r *request.Request) {
			calls++
			patched := requesttest.Parse(t, object("v1 ConfigMap", "a", "data: {a: "+value+"}"))[0]
			if err := r.Patched(r.Kind.GVK, patched.Content); err != nil {
				t.Fatal(err)
			}
		})
		if calls != want {
			t.Errorf("a mutator that writes %q ran %d times", value, calls)
		}
	}
}
