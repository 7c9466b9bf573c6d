package apply_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	. "github.com/signalbox-dev/signalbox/internal/access/apply/applytest" //nolint:revive // The tests' own vocabulary.
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

func act[T any, P resource.Pointer[T]](ctx context.Context, service *apply.Service, action apply.Action) error {
	_, err := apply.Act[T, P](ctx, service, action, func(tx *apply.Tx, object *T) error {
		resource.StatusOf(P(object)).SetCondition(resource.Condition{Type: "Touched", Status: resource.True, Message: tx.Now.String()}, tx.Now)
		return nil
	})
	return err
}

var actOn = map[string]func(context.Context, *apply.Service, apply.Action) error{
	"Project": act[resource.Project], "ReleasePolicy": act[resource.ReleasePolicy], "ReleaseRun": act[resource.ReleaseRun],
	"Release": act[resource.Release], "Rollback": act[resource.Rollback], "RollbackPolicy": act[resource.RollbackPolicy],
	"TrackSet": act[resource.TrackSet], "Promotion": act[resource.Promotion], "Schedule": act[resource.Schedule],
	"ServiceAccount": act[account], "Role": act[resource.Role], "RoleBinding": act[resource.RoleBinding],
	"ApprovalPolicy": act[resource.ApprovalPolicy], "Approval": act[resource.Approval],
}

// tableRole is a column of the table. Its rules are all that comes closest to one cell's grant.
type tableRole struct {
	name, namespace string
	rules           []resource.Rule
	allows          bool
}

func rolesFor(want resource.Permission) []tableRole {
	otherVerbs := slices.DeleteFunc(resource.Verbs(), func(verb string) bool {
		// An approver may read what waits.
		reads := want.Verb == resource.VerbGet || want.Verb == resource.VerbList
		return verb == want.Verb || reads && want.Kind == resource.KindApproval && verb == resource.VerbApprove
	})
	var otherKinds []string
	for _, grantable := range resource.Grantables() {
		if grantable.Kind != want.Kind {
			otherKinds = append(otherKinds, grantable.Kind)
		}
	}
	return []tableRole{
		{"no rule", "default", nil, false},
		{"every other verb and kind", "default", []resource.Rule{{Verbs: otherVerbs, Kinds: []string{"*"}}, {Verbs: []string{"*"}, Kinds: otherKinds}}, false},
		{"other names", "default", []resource.Rule{Rule("*", "*", want.Name+"x", "x"+want.Name, want.Name+"-*")}, false},
		{"another namespace", "elsewhere", []resource.Rule{Rule("*", "*")}, false},
		{"the grant alone", "default", []resource.Rule{Rule(want.Verb, want.Kind, want.Name)}, true},
		{"everything", "default", []resource.Rule{Rule("*", "*")}, true},
	}
}

func TestNothingGetsInWithoutItsGrant(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		// Time runs fast enough for every refusal to be recorded.
		now := time.Now()
		service := apply.New(s, apply.Options{Now: func() time.Time { now = now.Add(time.Minute); return now }})
		Base(t, service, "default")
		subject := Account(t, service, "default", "caller")
		for _, namespace := range []string{"default", "elsewhere"} {
			Apply(t, service, fmt.Sprintf(`
kind: Role
metadata: {namespace: %[1]s, name: tried}
---
kind: RoleBinding
metadata: {namespace: %[1]s, name: tried}
spec: {roleRef: {name: tried}, subjects: [{kind: ServiceAccount, namespace: default, name: caller}]}`, namespace))
		}
		for _, grantable := range resource.Grantables()[:len(resource.Kinds())] {
			for _, verb := range grantable.Verbs {
				t.Run(grantable.Kind+"/"+verb, func(t *testing.T) {
					sample := Sample(t, grantable.Kind, "default", "cell-"+verb)
					// The right to name things is held throughout, so that only the cell's own grant is in question.
					var naming []resource.Rule
					for _, needed := range authz.ToName(sample) {
						naming = append(naming, Rule(needed.Verb, needed.Kind, needed.Name))
					}
					Account(t, service, "default", "caller", naming...)
					for _, role := range rolesFor(resource.PermissionTo(verb, sample)) {
						checkCell(t, service, subject, verb, sample, role)
					}
				})
			}
		}
	})
}

func checkCell(t *testing.T, service *apply.Service, subject resource.Subject, verb string, sample resource.Object, role tableRole) {
	ref := resource.RefOf(sample)
	setRules := func(rules []resource.Rule) {
		Put(t, service, &resource.Role{Header: resource.Named(role.namespace, "tried"), Spec: resource.RoleSpec{Rules: rules}})
	}
	setRules(role.rules)
	defer setRules(nil)
	if verb != resource.VerbCreate {
		Put(t, service, sample)
	} else if _, err := service.Get(t.Context(), ref); err == nil {
		expect(t, resource.Deleted)(service.Delete(t.Context(), deletion(ref.Kind, ref.Name)))
	}
	state := func() string {
		object, err := service.Get(t.Context(), ref)
		if err != nil {
			return err.Error()
		}
		return string(resource.Encode(object))
	}
	before := state()
	err := try(t, service, subject, verb, sample)
	reads, declares := verb == resource.VerbGet || verb == resource.VerbList, verb == resource.VerbCreate || verb == resource.VerbUpdate
	if role.allows && (!declares || !resource.KindOf(sample).ServerMade) {
		if err != nil || !reads && state() == before {
			t.Errorf("with %s: got %v, want it done", role.name, err)
		}
		return
	}
	if errors.Is(err, errHidden) {
		return
	}
	if !errors.Is(err, resource.ErrForbidden) || state() != before {
		t.Errorf("with %s: got %v, want it forbidden and the resource left alone", role.name, err)
	}
	if last := Events(t, service, resource.AuditQuery{Limit: 1})[0]; last.Outcome != resource.Refused || last.Subject != subject.String() || last.Verb != verb {
		t.Errorf("with %s: the audit log ends with %+v", role.name, last)
	}
}

var errHidden = errors.New("left out of the list")

func try(t *testing.T, service *apply.Service, subject resource.Subject, verb string, sample resource.Object) (err error) {
	ctx, ref := t.Context(), resource.RefOf(sample)
	switch verb {
	case resource.VerbGet:
		_, err = service.As(subject, apply.SourceAPI).Get(ctx, ref)
	case resource.VerbList:
		var objects []resource.Object
		objects, err = resource.ListAll(ctx, service.As(subject, apply.SourceAPI), resource.Query{Kind: ref.Kind, Namespace: ref.Namespace})
		if err == nil && !slices.ContainsFunc(objects, func(o resource.Object) bool { return resource.RefOf(o) == ref }) {
			err = errHidden
		}
	case resource.VerbCreate, resource.VerbUpdate:
		changed := resource.Clone(sample)
		changed.Head().Metadata.Labels = map[string]string{"at": fmt.Sprint(service.Now().UnixMicro())}
		_, err = service.Apply(ctx, apply.Input{Subject: subject, Source: apply.SourceAPI, Object: changed})
	case resource.VerbDelete:
		_, err = service.Delete(ctx, apply.Deletion{Subject: subject, Source: apply.SourceAPI, Ref: ref})
	default:
		err = actOn[ref.Kind](ctx, service, apply.Action{Subject: subject, Source: apply.SourceAPI, Verb: verb, Name: ref.Name})
	}
	return err
}

func TestNoSourceOrGateGetsRoundTheReview(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		for _, subject := range []resource.Subject{{}, Account(t, service, "default", "nobody"), resource.Account("default", "absent"), {Kind: resource.SubjectUser, Name: "admin"}} {
			for _, source := range []string{apply.SourceAPI, apply.SourceWeb, apply.SourceTrain, apply.SourceReplay, apply.SourceServer} {
				_, err := service.Apply(t.Context(), apply.Input{Subject: subject, Source: source, Object: described("ci", ""), FinalStep: apply.WriteNow})
				Refused(t, err, resource.ErrForbidden)
			}
		}
	})
}

func TestNamingSomethingTakesItsOwnGrant(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		Base(t, service, "default")
		for kind, tc := range map[string]struct{ near, grant resource.Rule }{
			resource.KindReleasePolicy: {Rule("impersonate", "ServiceAccount", "other"), Rule("impersonate", "ServiceAccount", "base")},
			resource.KindProject:       {Rule("use", "Repository", "acme/we", "other/*"), Rule("use", "Repository", "ACME/*")},
			resource.KindSchedule:      {Rule("use", "Registry", "acme/web"), Rule("use", "Repository", "acme/web")},
			resource.KindTrackSet:      {Rule("use", "Registry", "registry.invalid/acme"), Rule("use", "Registry", "registry.invalid/acme/*")},
		} {
			document := SampleYAML(t, kind, "default", "named")
			_, err := Try(t, service, Account(t, service, "default", "author", Rule("apply", kind), tc.near), document)
			Refused(t, err, resource.ErrForbidden, tc.grant.Verbs[0]+" "+tc.grant.Kinds[0])
			expect(t, resource.Created)(Try(t, service, Account(t, service, "default", "author", Rule("apply", kind), tc.grant), document))
		}
	})
}

func TestNobodyGrantsWhatTheyDoNotHold(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		lead := Account(t, service, "team", "lead", Rule("*", "Role,RoleBinding"), Rule("get,list", "Project", "web-*"))
		owner := Account(t, service, "team", "owner", Rule("*", "*"))
		for i, tc := range []struct {
			by      resource.Subject
			rule    resource.Rule
			allowed bool
		}{
			{lead, Rule("get", "projects", "web-shop", "web-a*"), true},
			{lead, Rule("get", "Project"), false},
			{lead, Rule("get", "Project", "web*"), false},
			{lead, Rule("get,delete", "Project", "web-shop"), false},
			{lead, Rule("*", "Project", "web-shop"), false},
			{lead, Rule("get", "*", "web-shop"), false},
			{owner, Rule("*", "*"), true},
			{owner, Rule("get", "PolicyBundle"), false},
		} {
			name := fmt.Sprint("role-", i)
			role := &resource.Role{Header: resource.Named("team", name), Spec: resource.RoleSpec{Rules: []resource.Rule{tc.rule}}}
			binding := &resource.RoleBinding{Header: role.Header, Spec: resource.RoleBindingSpec{
				RoleRef: resource.RoleRef{Name: name}, Subjects: []resource.SubjectRef{{Kind: resource.SubjectUser, Name: "author"}},
			}}
			for _, object := range []resource.Object{role, binding} {
				_, err := service.Apply(t.Context(), apply.Input{Subject: tc.by, Source: apply.SourceAPI, Object: object})
				if (err == nil) != tc.allowed || err != nil && !strings.Contains(err.Error(), "may not grant") {
					t.Errorf("%s grants %+v by a %T: %v", tc.by, tc.rule, object, err)
				}
				Put(t, service, role)
			}
		}
		// A role that is only staged may turn out to be any.
		service.WrapResolver(func(apply.Resolver) apply.Resolver {
			return func(context.Context, resource.Reader, resource.Ref) (bool, error) { return true, nil }
		})
		_, err := Try(t, service, lead, SampleYAML(t, resource.KindRoleBinding, "team", "early"))
		Refused(t, err, resource.ErrForbidden, "before it exists")
		_, err = Try(t, service, owner, "kind: ApprovalPolicy\nmetadata: {namespace: team, name: all}\nspec: {kinds: ['*'], namespaces: ['*']}")
		Refused(t, err, resource.ErrForbidden, "in all namespaces")
	})
}

func TestRightsEndWithTheAccountTheBindingOrTheRole(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		want := resource.Permission{Verb: resource.VerbGet, Kind: resource.KindProject, Namespace: "default", Name: "web"}
		remove := func(kind string) func() {
			return func() { expect(t, resource.Deleted)(service.Delete(t.Context(), deletion(kind, "ci"))) }
		}
		for name, end := range map[string]func(){
			"role": remove(resource.KindRole), "binding": remove(resource.KindRoleBinding), "account": remove(resource.KindServiceAccount),
			"disabled": func() { Apply(t, service, "kind: ServiceAccount\nmetadata: {name: ci}\nspec: {disabled: true}") },
			"namesake": func() { remove(resource.KindServiceAccount)(); Put(t, service, described("ci", "")) },
		} {
			subject := Account(t, service, "default", "ci", Rule("get", "Project"))
			subject.UID = Get[account](t, service, "ci").Metadata.UID
			if err := authz.Review(t.Context(), service, subject, want); err != nil {
				t.Fatal(err)
			}
			end()
			if err := authz.Review(t.Context(), service, subject, want); !errors.Is(err, resource.ErrForbidden) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	})
}

func TestAWildcardReachesServerWideKindsOnlyFromTheDefaultNamespace(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		for _, tc := range []struct {
			namespace string
			rule      resource.Rule
			allowed   bool
		}{
			{"team", Rule("*", "*"), false},
			{"default", Rule("*", "*"), true},
			{"team", Rule("get", "PolicyBundle", "acme/prod-*"), true},
			{"team", Rule("get", "PolicyBundle", "acme/staging"), false},
		} {
			err := authz.Review(t.Context(), service, Account(t, service, tc.namespace, "ci", tc.rule), authz.ReadBundle("acme", "prod-1"))
			if (err == nil) != tc.allowed {
				t.Errorf("%+v: got %v", tc, err)
			}
		}
	})
}

func TestOnlyThoseWhoMayReadLearnWhatIsAbsent(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		view := service.As(Account(t, service, "default", "reader", Rule("get", "Project", "web-*")), apply.SourceAPI)
		_, err := resource.Get[resource.Project](t.Context(), view, "default", "web-absent")
		Refused(t, err, resource.ErrNotFound)
		_, err = resource.Get[resource.Project](t.Context(), view, "default", "absent")
		Refused(t, err, resource.ErrForbidden)
	})
}

func TestWhoeverMayCreateMayRepeatButNotChange(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		creator := Account(t, service, "default", "creator", Rule("create", "ServiceAccount"))
		const document = "kind: ServiceAccount\nmetadata: {name: ci}\n"
		expect(t, resource.Created)(Try(t, service, creator, document))
		expect(t, resource.Unchanged)(Try(t, service, creator, document))
		_, err := Try(t, service, creator, document+"spec: {disabled: true}")
		Refused(t, err, resource.ErrForbidden, "may not update")
	})
}
