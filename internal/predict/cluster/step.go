package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/ssa/normalize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/rbac"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// attempt is a step, and how it last fared.
type attempt struct {
	admission.Step
	stage *admission.Stage
	entry *lookup.Entry
	verdict
	// verb is what the step came to, and empty if it changes nothing.
	verb admission.Verb
	kind *catalog.Kind
	// old is the object that it found, if any.
	old     *lookup.Entry
	triedAt int
	// made is what a controller makes of the object.
	made *workload
}

// former returns the step as it would have stored the object that the attempt finds.
func (a *attempt) former() admission.Step {
	step := a.Step
	if step.Adopts {
		step.Apply = ""
	}
	return step
}

// try judges a step on the cluster as it is, and changes nothing.
func (s *syncing) try(ctx context.Context, a *attempt) {
	a.verdict, a.verb, a.old, a.triedAt = verdict{}, "", nil, s.revision
	a.guard(ctx, func() (err error) {
		if a.Verb == admission.Delete {
			s.tryDelete(ctx, a)
			return nil
		}
		if a.Verb == admission.Compare || a.Verb == admission.DryRun {
			s.tryComparison(ctx, a)
			return nil
		}
		if a.Verb == admission.Resolve && a.Object == admission.NoObject {
			s.tryFormer(a)
			return nil
		}
		if a.kind, err = a.resolve(s.view.Kinds, a.entry.Source); a.kind == nil {
			return err
		}
		if a.Verb == admission.Try {
			return s.tryAside(ctx, a)
		}
		if a.kind.IsCustom() && s.requireKind(&a.general, a.entry.GroupKind) || a.Verb == admission.Resolve {
			return nil
		}
		noteKind(&a.general, a.kind, a.entry.Source)
		if a.entry.Namespace == "" || !s.require(&a.general, admission.NamespaceKey(a.entry.Namespace)) {
			s.tryWrite(ctx, a)
		}
		return nil
	})
}

// sending returns an object as a step sends it.
func (s *syncing) sending(step admission.Step, kind *catalog.Kind, entry *lookup.Entry) sending {
	w := sending{kind: kind, content: placed(entry.Source.Content, entry.Namespace), sender: s.sender, apply: step.Apply}
	if object := (&unstructured.Unstructured{Object: w.content}); step.Normalize {
		_ = normalize.UnstructuredList([]*unstructured.Unstructured{object}) // What it cannot read stays as it is.
		w.content = object.Object
		delete(manifest.Map(w.content, "metadata"), "creationTimestamp")
	}
	if step.Apply == admission.ClientSide {
		addLastApplied(w.content)
	}
	return w
}

func (s *syncing) tryWrite(ctx context.Context, a *attempt) {
	if a.old = s.view.Find(a.entry.Key); s.written[a.old] != nil && s.written[a.old].Object != a.Object {
		// Of an object that is given twice the cluster gets one, so neither is an update of the other.
		a.old = s.written[a.old].old
	}
	if a.ReadsNamespace && s.rights != nil && a.entry.Namespace != "" {
		key := admission.NamespaceKey(a.entry.Namespace)
		s.rights.Authorize(ctx, rbac.Request{Key: key, Resource: "namespaces", Verbs: []string{"get"}}, &a.general)
	}
	isUnchanged := a.old != nil && manifest.SameContent(a.old.Source, a.entry.Source)
	mayExist := a.old != nil || s.possible[a.entry.Key] && s.rights != nil
	if a.Verb == admission.Ensure && mayExist || a.OnlyIfChanged && isUnchanged {
		return
	}
	w := s.sending(a.Step, a.kind, a.entry)
	if a.Normalize && !a.kind.IsCustom() {
		if _, err := a.kind.Decode(a.entry.Source.Content); len(unknownFields(err)) > 0 {
			if _, left := a.kind.Decode(w.content); left == nil {
				warnOfDropped(&a.general, unknownFields(err))
			}
		}
	}
	var stored runtime.Object
	if a.old != nil && a.canConvert(a.kind, a.old.Source) {
		stored = s.storedAs(ctx, a.old, a.former())
	}
	switch {
	case stored == nil:
		a.verb, a.own = admission.Create, s.create(ctx, w, nil)
	case a.Verb == admission.Create:
		a.verb = admission.Create
		a.general.Deny(validation, "it exists already, and is created and not applied; have it deleted first")
		return
	case a.Verb == admission.Recreate:
		s.recreate(ctx, a, w, stored)
	default:
		a.verb, a.updates, a.own = a.Verb, true, s.update(ctx, w, stored, s.mergeFor(a, w, isUnchanged))
		if a.Force && slices.ContainsFunc(a.own.Findings, isInvalid) {
			s.force(ctx, a, w, stored)
		} else if a.own.Refused() && s.relinquished[a.entry.Key] {
			a.verb, a.updates, a.own = admission.Recreate, false, s.create(ctx, w, nil)
		}
	}
	if s.authorize(ctx, a, w.content); a.updates && isUnchanged {
		a.verb = ""
	}
	if !a.own.Refused() {
		checkStoredSize(a.own, w.content)
		s.checkNodePorts(a)
		s.checkNames(a)
		checkMergeKeys(a, w)
		noteService(&a.general, a.own, a.entry.Source)
		s.noteNamespace(&a.general, s.view, a.entry.Source)
	}
}

func (s *syncing) mergeFor(a *attempt, w sending, isUnchanged bool) merge {
	switch {
	case a.Verb == admission.Replace:
		return replaceOld
	case isUnchanged && a.kind.IsStoredWhole():
		return keepOld
	case a.Apply == admission.ServerSide:
		return w.serverSide
	case a.Adopts, a.old == s.bundle.Find(a.old.Key):
		return w.threeWay(map[string]any{})
	}
	return w.threeWay(s.sending(a.Step, a.kind, a.old).content)
}

// isInvalid reports whether a refusal has the reason Invalid, which is what a deployer forces its way past.
func isInvalid(found finding.Finding) bool {
	return found.Result == finding.Deny && (found.Policy == validation.Policy && found.Rule == validation.Rule ||
		strings.HasPrefix(found.Policy, "ValidatingAdmissionPolicy/"))
}

func (s *syncing) force(ctx context.Context, a *attempt, w sending, stored runtime.Object) {
	if a.Cost != "" {
		refusal := a.own.Findings[slices.IndexFunc(a.own.Findings, isInvalid)]
		a.general.Violation(validation, false, "its update is refused ("+refusal.Message+"), so "+a.Cost, refusal.Field)
	}
	s.recreate(ctx, a, w, stored)
}

func (s *syncing) recreate(ctx context.Context, a *attempt, w sending, stored runtime.Object) {
	a.deletion = s.delete(ctx, a.kind, stored)
	a.verb, a.updates, a.own = admission.Recreate, false, s.create(ctx, w, nil)
	// An uninstall takes the pods away too.
	if a.entry.GroupKind == admission.ClaimKind && a.Cost == "" {
		s.awaitRelease(a)
	}
}

// tryFormer asks for the kind of a deployed object, which the deployer must be able to read.
func (s *syncing) tryFormer(a *attempt) {
	gvk := catalog.GVKOf(a.entry.Source)
	_, wasServed := s.before.view.Kinds.Mapping(gvk)
	_, isServed := s.view.Kinds.Mapping(gvk)
	if _, isGone := s.gone[s.definitions[a.entry.GroupKind]]; isGone || wasServed && !isServed {
		a.general.Deny(servedAPI, fmt.Sprintf("the deployed release has it as %s, which this change stops serving, and "+
			"Helm cannot upgrade what it cannot read; change the release first", a.entry.Source.APIVersion()))
	}
}

func (s *syncing) delete(ctx context.Context, kind *catalog.Kind, stored runtime.Object) *request.Request {
	old := stored.DeepCopyObject()
	if err := kind.ReadBack(old); err != nil {
		return refusedAtOnce(err)
	}
	return s.admit(ctx, request.New(kind, s.view, s.sender, nil, old))
}

// tryDelete has nothing to say of an object that no cluster could have held.
func (s *syncing) tryDelete(ctx context.Context, a *attempt) {
	if a.old = s.view.Deployed(a.entry.Key); a.old == nil {
		return
	}
	a.verb = admission.Delete
	kind, err := s.view.Kinds.Kind(catalog.GVKOf(a.old.Source))
	if stored := s.storedAs(ctx, a.old, a.Step); err == nil && stored != nil {
		a.kind, a.deletion = kind, s.delete(ctx, kind, stored)
		s.authorize(ctx, a, nil)
		if a.entry.GroupKind == admission.NamespaceKind && slices.Contains(immortalNamespaces, a.entry.Name) {
			a.deletion.Deny(request.Source{Policy: "NamespaceLifecycle"}, "this namespace may not be deleted; keep it")
		}
	}
}

var immortalNamespaces = []string{"default", "kube-system", "kube-public"}

// tryAside judges an object and its pods as of some other time, when nothing is known to be missing.
func (s *syncing) tryAside(ctx context.Context, a *attempt) (err error) {
	noteKind(&a.general, a.kind, a.entry.Source)
	aside := &server{cluster: s.cluster, view: s.view, deployed: s.deployed}
	if a.own = aside.create(ctx, s.sending(a.Step, a.kind, a.entry), nil); a.own.Refused() {
		return nil
	}
	if a.made = aside.workloadOf(&a.general, a.kind, a.own.GetObject()); a.made != nil {
		a.children, err = aside.offspring(a.made, func(w sending) *request.Request { return aside.create(ctx, w, a.own) })
	}
	return err
}

// commit keeps what a step did.
func (s *syncing) commit(a *attempt) {
	switch {
	case a.Verb.OnlyAsks():
	case a.Verb == admission.Delete:
		why := removedByChange
		if a.Object != admission.NoObject {
			why = "is a hook that is deleted once it has run"
		}
		if a.old != nil && a.Doubt == "" && !a.refused() {
			s.remove(a.old, why)
		}
	case a.Verb == admission.Ensure && a.verb == "" && a.old != nil:
		delete(s.coming, a.entry.Key)
	case a.verb == "" && a.old != nil && !a.refused():
		delete(s.coming, a.entry.Key)
		s.await(a)
	default:
		s.written[a.entry] = a
		s.await(a)
		s.put(a.entry)
	}
}
