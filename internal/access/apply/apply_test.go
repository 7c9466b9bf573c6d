package apply_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	. "github.com/signalbox-dev/signalbox/internal/access/apply/applytest" //nolint:revive // The tests' own vocabulary.
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

type (
	account       = resource.ServiceAccount
	accountChange = apply.Change[account]
)

var admin = resource.Admin()

func each(t *testing.T, test func(t *testing.T, service *apply.Service)) {
	t.Helper()
	storetest.Each(t, func(t *testing.T, s *store.Store) { test(t, apply.New(s, apply.Options{})) })
}

func described(name, description string) *account {
	return &account{Header: resource.Named("", name), Spec: resource.ServiceAccountSpec{Description: description}}
}

func asAdmin(object resource.Object) apply.Input {
	return apply.Input{Subject: admin, Source: apply.SourceAPI, Object: object}
}

func deletion(kind, name string) apply.Deletion {
	return apply.Deletion{Subject: admin, Source: apply.SourceAPI, Ref: resource.Ref{Kind: kind, Name: name}}
}

// expect checks what Apply or Delete returns.
func expect(t *testing.T, status string) func(resource.Result, error) {
	return func(result resource.Result, err error) {
		t.Helper()
		if err != nil || result.Status != status {
			t.Fatalf("got %+v, %v; want %s", result, err, status)
		}
	}
}

func outcomes(events []resource.AuditEvent) string {
	var words []string
	for _, event := range slices.Backward(events) {
		words = append(words, event.Verb+":"+event.Outcome)
	}
	return strings.Join(words, " ")
}

func TestAResourceIsCreatedConfiguredAndDeleted(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		ctx := t.Context()
		expect(t, resource.Created)(service.Apply(ctx, asAdmin(described("ci", "one"))))
		first := Get[account](t, service, "ci").Metadata
		expect(t, resource.Unchanged)(service.Apply(ctx, asAdmin(described("ci", "one"))))
		if again := Get[account](t, service, "ci").Metadata; again.ResourceVersion != first.ResourceVersion {
			t.Errorf("a write that changed nothing made version %s", again.ResourceVersion)
		}
		expect(t, resource.Configured)(service.Apply(ctx, asAdmin(described("ci", "two"))))
		second := Get[account](t, service, "ci").Metadata
		if second.UID != first.UID || second.Generation != 2 || !second.CreationTimestamp.Equal(first.CreationTimestamp) || !second.Author.Is(admin) {
			t.Errorf("metadata went from %+v to %+v", first, second)
		}
		expect(t, resource.Deleted)(service.Delete(ctx, deletion(resource.KindServiceAccount, "ci")))
		if result, _ := service.Delete(ctx, deletion(resource.KindServiceAccount, "ci")); result.Error != "not found: default/ci" || result.Status != resource.Failed {
			t.Errorf("a second delete gave %+v", result)
		}
		events := Events(t, service, resource.AuditQuery{})
		if got := outcomes(events); got != "create:created update:configured delete:deleted delete:refused" {
			t.Errorf("the audit log has %s", got)
		}
		if update := events[2]; strconv.FormatInt(update.ID, 10) != second.ResourceVersion || !strings.Contains(string(update.Object), `"two"`) {
			t.Errorf("the event %+v is not that of version %s", update, second.ResourceVersion)
		}
	})
}

func TestWhatTheServerOwnsCannotBeDeclared(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		forged := described("ci", "")
		forged.Metadata.UID, forged.Metadata.Generation, forged.Metadata.Author = "mine", 9, resource.System("train")
		forged.Metadata.Finalizers, forged.Metadata.DeletionTimestamp = []string{"never"}, service.Now()
		forged.Status.SetCondition(resource.Condition{Type: resource.Ready, Status: resource.True}, service.Now())
		expect(t, resource.Created)(service.Apply(t.Context(), asAdmin(forged)))
		got := Get[account](t, service, "ci")
		if m := got.Metadata; m.UID == "mine" || m.Generation != 1 || !m.Author.Is(admin) || m.Finalizers != nil || got.Terminating() || got.Status.Conditions != nil {
			t.Errorf("stored %s", resource.Encode(got))
		}
	})
}

type imageSet map[string]error

func (s imageSet) Exists(_ context.Context, image string) (bool, error) {
	err, exists := s[image]
	return exists && err == nil, err
}

func TestTheFirstStepThatRefusesNamesItself(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		service := apply.New(s, apply.Options{Images: imageSet{"registry.invalid/acme/web:1": nil, "registry.invalid/acme/web:down": errors.New("503")}})
		Base(t, service, "default")
		refuseAt := func(step string, object resource.Object) error {
			if strings.Contains(object.Head().Metadata.Annotations["refuse"], step) {
				return resource.Invalidf("no")
			}
			return nil
		}
		type change = apply.Change[resource.Release]
		apply.Register(service, apply.Hooks[resource.Release]{
			Prepare: func(_ context.Context, _ resource.Reader, c change) error { return refuseAt("prepare", c.Object) },
			Written: func(_ context.Context, _ *apply.Tx, c change) error { return refuseAt("written", c.Object) },
		})
		service.WrapFinalStep(func(next apply.FinalStep) apply.FinalStep {
			return func(ctx context.Context, tx *apply.Tx, write *apply.Write) (resource.Result, error) {
				if err := refuseAt("final", write.Object); err != nil {
					return resource.Result{}, err
				}
				return next(ctx, tx, write)
			}
		})
		release := func(tag, refuse string) string {
			return fmt.Sprintf("kind: Release\nmetadata: {annotations: {refuse: %s}}\nconfig: {targetName: web, revisions: {image: {id: %q, type: image, source: registry.invalid/acme/web}}}", refuse, tag)
		}
		const binding = "kind: RoleBinding\nmetadata: {name: %s}\nspec: {roleRef: {name: typo}, subjects: [{kind: User, name: reviewer}]}"
		for _, tc := range []struct {
			subject          resource.Subject
			document, prefix string
		}{
			{resource.Account("default", "base"), fmt.Sprintf(binding, "BAD"), "forbidden: "},
			{admin, fmt.Sprintf(binding, "BAD"), "validation: metadata.name"},
			{admin, fmt.Sprintf(binding, "good"), "refs: Role default/typo does not exist"},
			{admin, release("2", "prepare-final-written"), "registries: image registry.invalid/acme/web:2 does not exist"},
			{Account(t, service, "default", "ci", Rule("create", "Release")), release("1", "nowhere"), `forbidden: serviceaccount:default/ci may not use Registry "registry.invalid/acme/web"`},
			{admin, release("down", "nowhere"), "registries: look for"},
			{admin, release("1", "prepare-final-written"), "prepare: no"},
			{admin, release("1", "final-written"), "admission: no"},
			{admin, release("1", "written"), "post-upsert: no"},
		} {
			result, _ := Try(t, service, tc.subject, tc.document)
			if result.Status != resource.Failed || !strings.HasPrefix(result.Error, tc.prefix) {
				t.Errorf("got %+v, want an error that starts with %q", result, tc.prefix)
			}
			if _, err := service.Get(t.Context(), result.Ref()); !errors.Is(err, resource.ErrNotFound) {
				t.Errorf("after %q, reading gives %v", result.Error, err)
			}
			if last := Events(t, service, resource.AuditQuery{Limit: 1})[0]; last.Outcome != resource.Refused || last.Detail != result.Error {
				t.Errorf("after %q, the audit log ends with %+v", result.Error, last)
			}
		}
		expect(t, resource.Created)(Try(t, service, admin, release("1", "nowhere")))
	})
}

func TestAWriteItsEventAndItsJobsCommitTogether(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		service, jobs := apply.New(s, apply.Options{}), queuetest.New(t, s)
		followUp := queue.Kind[string]{Name: "follow-up"}
		apply.Register(service, apply.Hooks[account]{Written: func(ctx context.Context, tx *apply.Tx, c accountChange) error {
			return followUp.Insert(ctx, jobs, tx.Store, c.Object.Metadata.Name)
		}})
		doomed := asAdmin(described("doomed", ""))
		doomed.FinalStep = func(ctx context.Context, tx *apply.Tx, write *apply.Write) (resource.Result, error) {
			expect(t, resource.Created)(apply.WriteNow(ctx, tx, write))
			return resource.Result{}, errors.New("disk full")
		}
		if _, err := service.Apply(t.Context(), doomed); err == nil || resource.IsRefusal(err) {
			t.Fatalf("got %v, want trouble", err)
		}
		expect(t, resource.Created)(service.Apply(t.Context(), asAdmin(described("kept", ""))))
		depths, err := jobs.Depths(t.Context())
		if err != nil || len(depths) != 1 || depths[0].Ready+depths[0].Later != 1 {
			t.Errorf("jobs: %+v, %v; want one", depths, err)
		}
		if got := outcomes(Events(t, service, resource.AuditQuery{})); got != "create:refused create:created" || Get[account](t, service, "doomed") != nil {
			t.Errorf("the audit log has %s", got)
		}
	})
}

func TestAFailedWriteInATransactionLeavesOnlyItsRefusal(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		apply.Register(service, apply.Hooks[account]{Written: func(_ context.Context, _ *apply.Tx, c accountChange) error {
			if c.Object.Spec.Description == "bad" {
				return resource.Conflictf("late")
			}
			return nil
		}})
		err := service.Transact(t.Context(), func(tx *apply.Tx) error {
			_, err := tx.Apply(t.Context(), asAdmin(described("first", "bad")))
			Refused(t, err, resource.ErrConflict)
			_, err = tx.Apply(t.Context(), asAdmin(described("second", "good")))
			return err
		})
		got := outcomes(Events(t, service, resource.AuditQuery{}))
		if err != nil || Get[account](t, service, "first") != nil || Get[account](t, service, "second") == nil || got != "create:created create:refused" {
			t.Errorf("error %v, audit log %s", err, got)
		}
	})
}

func TestADryRunPassesEveryStepAndStoresNothing(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		var steps []string
		note := func(step string) func(context.Context, *apply.Tx, accountChange) error {
			return func(context.Context, *apply.Tx, accountChange) error { steps = append(steps, step); return nil }
		}
		Put(t, service, described("kept", ""))
		apply.Register(service, apply.Hooks[account]{Check: note("check"), Written: note("written"), CheckDelete: note("check-delete"), Deleted: note("deleted")})
		input := asAdmin(described("ci", ""))
		input.DryRun = true
		expect(t, resource.DryRun)(service.Apply(t.Context(), input))
		for _, name := range []string{"kept", "absent"} {
			removal := deletion(resource.KindServiceAccount, name)
			removal.DryRun = true
			expect(t, resource.DryRun)(service.Delete(t.Context(), removal))
		}
		if got := outcomes(Events(t, service, resource.AuditQuery{})); got != "create:created" || !slices.Equal(steps, []string{"check", "check-delete"}) {
			t.Errorf("audit log %s, hooks %v", got, steps)
		}
		if Get[account](t, service, "ci") != nil || Get[account](t, service, "kept") == nil {
			t.Error("the dry run wrote")
		}
	})
}

func TestAStaleWriteConflicts(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		Put(t, service, described("ci", "one"))
		stale := Get[account](t, service, "ci")
		_, err := apply.SetStatus(t.Context(), service, "test", "default", "ci", func(tx *apply.Tx, object *account) error {
			object.Status.SetCondition(resource.Condition{Type: "Seen", Status: resource.True}, tx.Now)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		stale.Spec.Description = "after a status write"
		expect(t, resource.Configured)(service.Apply(t.Context(), asAdmin(stale)))
		for _, version := range []string{stale.Metadata.ResourceVersion, "999", "-1", "soon"} {
			edit := described("ci", "after an update")
			edit.Metadata.ResourceVersion = version
			_, err = service.Apply(t.Context(), asAdmin(edit))
			Refused(t, err, resource.ErrConflict, "has changed since resourceVersion")
		}
		removal := deletion(resource.KindServiceAccount, "ci")
		removal.ResourceVersion = stale.Metadata.ResourceVersion
		_, err = service.Delete(t.Context(), removal)
		Refused(t, err, resource.ErrConflict)
		creation := asAdmin(described("ci", "three"))
		creation.CreateOnly = true
		_, err = service.Apply(t.Context(), creation)
		Refused(t, err, resource.ErrConflict, "exists already")

		expect(t, resource.Deleted)(service.Delete(t.Context(), deletion(resource.KindServiceAccount, "ci")))
		_, err = service.Apply(t.Context(), asAdmin(stale))
		Refused(t, err, resource.ErrConflict, "does not exist")
	})
}

func TestOfManyWritesFromOneReadingOneWins(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		Put(t, service, described("ci", ""))
		read := Get[account](t, service, "ci")
		var won atomic.Int32
		var writers sync.WaitGroup
		for i := range 20 {
			writers.Go(func() {
				edit := resource.Clone(read)
				edit.Spec.Description = strconv.Itoa(i)
				if _, err := service.Apply(t.Context(), asAdmin(edit)); err == nil {
					won.Add(1)
				} else if !errors.Is(err, resource.ErrConflict) {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		if generation := Get[account](t, service, "ci").Metadata.Generation; won.Load() != 1 || generation != 2 {
			t.Errorf("%d writes won, and the generation is %d", won.Load(), generation)
		}
	})
}

func TestWhatChangesDuringPrepareIsSeen(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		writer := Account(t, service, "default", "writer", Rule("apply", "ServiceAccount"))
		Put(t, service, described("ci", "one"))
		var meanwhile func()
		apply.Register(service, apply.Hooks[account]{Prepare: func(_ context.Context, _ resource.Reader, c accountChange) error {
			if c.Subject.Is(writer) {
				c.Object.Spec.Description += " after " + c.Previous.Spec.Description
				meanwhile()
			}
			return nil
		}})
		input := apply.Input{Subject: writer, Source: apply.SourceAPI, Object: described("ci", "mine")}

		meanwhile = func() { Put(t, service, described("ci", "two")) }
		expect(t, resource.Configured)(service.Apply(t.Context(), input))
		if got := Get[account](t, service, "ci").Spec.Description; got != "mine after two" {
			t.Errorf("stored %q, which was prepared against an older state", got)
		}
		meanwhile = func() { Account(t, service, "default", "writer") }
		_, err := service.Apply(t.Context(), input)
		Refused(t, err, resource.ErrForbidden)
	})
}

func TestWhatAHookAddsIsReviewed(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		apply.Register(service, apply.Hooks[resource.Project]{Check: func(_ context.Context, _ *apply.Tx, c apply.Change[resource.Project]) error {
			c.Object.Spec.Repository = "acme/secret"
			return nil
		}})
		writer := Account(t, service, "default", "writer", Rule("create", "Project"), Rule("use", "Repository", "acme/web"))
		_, err := Try(t, service, writer, SampleYAML(t, resource.KindProject, "default", "web"))
		Refused(t, err, resource.ErrForbidden, "acme/secret")
	})
}

func TestAReferenceDeletedLaterIsPendingUntilItReturns(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		Base(t, service, "default")
		woken := 0
		apply.Register(service, apply.Hooks[resource.ReleasePolicy]{
			Written: func(context.Context, *apply.Tx, apply.Change[resource.ReleasePolicy]) error { woken++; return nil },
		})
		Put(t, service, Sample(t, resource.KindReleasePolicy, "default", "auto"))
		ready := func(want string) {
			t.Helper()
			got := Get[resource.ReleasePolicy](t, service, "auto").Status.Condition(resource.Ready)
			if text := fmt.Sprintf("%s/%s %s", got.Status, got.Reason, got.Message); strings.TrimSpace(text) != want {
				t.Fatalf("Ready is %q, want %q", text, want)
			}
		}
		ready("Unknown/ReferencesResolved")
		expect(t, resource.Deleted)(service.Delete(t.Context(), deletion(resource.KindProject, "base")))
		expect(t, resource.Deleted)(service.Delete(t.Context(), deletion(resource.KindServiceAccount, "base")))
		ready("False/ReferencePending waiting for Project default/base, ServiceAccount default/base to exist")

		before := len(Events(t, service, resource.AuditQuery{}))
		_, err := apply.SetStatus(t.Context(), service, "train", "default", "auto", func(tx *apply.Tx, policy *resource.ReleasePolicy) error {
			policy.Status.SetCondition(resource.Condition{Type: resource.Ready, Status: resource.True, Reason: "Idle"}, tx.Now)
			return nil
		})
		if after := len(Events(t, service, resource.AuditQuery{})); err != nil || after != before {
			t.Fatalf("a status write over ReferencePending gave %v and %d events", err, after-before)
		}
		Put(t, service, Sample(t, resource.KindProject, "default", "base"))
		ready("False/ReferencePending waiting for ServiceAccount default/base to exist")
		Put(t, service, Sample(t, resource.KindServiceAccount, "default", "base"))
		ready("Unknown/ReferencesResolved")
		if woken != 5 {
			t.Errorf("the controller was woken %d times, want 5", woken)
		}
	})
}

func TestAFinalizerKeepsADeletedResource(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		deletes := 0
		apply.Register(service, apply.Hooks[account]{Finalizer: "a", Deleted: func(context.Context, *apply.Tx, accountChange) error { deletes++; return nil }})
		apply.Register(service, apply.Hooks[account]{Finalizer: "b"})
		Put(t, service, described("ci", ""))
		ref := resource.RefOf(Get[account](t, service, "ci"))
		finalize := func(name string, stays bool) {
			t.Helper()
			if err := apply.Finalize(t.Context(), service, ref, name); err != nil || (Get[account](t, service, "ci") != nil) != stays {
				t.Fatalf("finalize %s: %v; want the resource to stay: %t", name, err, stays)
			}
		}
		finalize("b", true)
		for range 2 {
			expect(t, resource.Deleted)(service.Delete(t.Context(), deletion(ref.Kind, ref.Name)))
		}
		_, err := service.Apply(t.Context(), asAdmin(described("ci", "")))
		Refused(t, err, resource.ErrConflict, "terminating")
		finalize("a", true)
		finalize("b", false)
		finalize("b", false)
		if deletes != 1 {
			t.Errorf("the hook ran %d times", deletes)
		}
	})
}

func TestAnActionChangesOnlyTheStatusAndApplyKeepsIt(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		Put(t, service, described("ci", "one"))
		mark := func(tx *apply.Tx, object *account) error {
			object.Spec.Description = "smuggled"
			object.Status.SetCondition(resource.Condition{Type: "Marked", Status: resource.True, Reason: "Yes"}, tx.Now)
			return nil
		}
		for range 2 {
			if _, err := apply.SetStatus(t.Context(), service, "test", "default", "ci", mark); err != nil {
				t.Fatal(err)
			}
		}
		marked, err := apply.Act(t.Context(), service, apply.Action{Subject: admin, Source: apply.SourceWeb, Verb: resource.VerbToken, Name: "ci"}, mark)
		if err != nil || marked.Spec.Description != "one" || marked.Metadata.Generation != 1 {
			t.Fatalf("got %+v, %v", marked, err)
		}
		Put(t, service, described("ci", "two"))
		if !Get[account](t, service, "ci").Status.IsTrue("Marked") {
			t.Error("an update dropped the status")
		}
		if got := outcomes(Events(t, service, resource.AuditQuery{})); got != "create:created status:done token:done update:configured" {
			t.Errorf("the audit log has %s", got)
		}
	})
}

func TestAnImmutableFieldCannotChange(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		Base(t, service, "default")
		Put(t, service, described("other", ""))
		policy := SampleYAML(t, resource.KindReleasePolicy, "default", "auto")
		Apply(t, service, policy)
		_, err := Try(t, service, admin, strings.Replace(policy, "serviceAccountName: base", "serviceAccountName: other", 1))
		Refused(t, err, resource.ErrInvalid, "validation: spec.serviceAccountName: is immutable")
	})
}

func TestAnyTextIsRefusedOrStoredAsItIs(t *testing.T) {
	each(t, func(t *testing.T, service *apply.Service) {
		const odd = "a\x00'; DROP TABLE resources; --\u2028<b>é"
		Put(t, service, described("ci", odd))
		if got := Get[account](t, service, "ci").Spec.Description; got != odd {
			t.Errorf("read back %q", got)
		}
		for _, name := range []string{odd, "\xff", strings.Repeat("é", 5000)} {
			_, err := service.Apply(t.Context(), asAdmin(described(name, "")))
			Refused(t, err, resource.ErrInvalid, "metadata.name")
			_, err = service.Delete(t.Context(), deletion(resource.KindServiceAccount, name))
			Refused(t, err, resource.ErrNotFound)
		}
		_, err := service.Apply(t.Context(), asAdmin(described("big", strings.Repeat("x", resource.MaxObjectBytes))))
		Refused(t, err, resource.ErrInvalid, "256 KiB")
		if refusals := Events(t, service, resource.AuditQuery{Outcome: resource.Refused}); len(refusals) != 7 {
			t.Errorf("%d of 7 refusals were audited", len(refusals))
		}
	})
}
