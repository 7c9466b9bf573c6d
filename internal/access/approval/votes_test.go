package approval

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

func TestANewNameMakesNoNewPerson(t *testing.T) {
	user := func(login, id string) resource.Subject {
		return resource.Subject{Kind: resource.SubjectUser, Name: login, UID: id}
	}
	run := resource.Subject{Kind: resource.SubjectGitHubActions, Name: "acme/web", UID: "2", Actor: "before", ActorID: "1"}
	for _, tc := range []struct {
		a, b resource.Subject
		want bool
	}{
		{user("before", "1"), user("after", "1"), true},
		{run, user("after", "1"), true},
		{run, user("other", "2"), false},
		{user("before", ""), user("after", ""), false},
	} {
		if samePerson(tc.a, tc.b) != tc.want || samePerson(tc.b, tc.a) != tc.want {
			t.Errorf("%+v and %+v: want %t", tc.a, tc.b, tc.want)
		}
	}
}
