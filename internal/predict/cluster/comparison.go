package cluster

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// tryComparison says why a deployer cannot compare an object with the live one, without which it syncs nothing.
func (s *syncing) tryComparison(ctx context.Context, a *attempt) {
	const cannot = "Argo CD cannot compare it with the live object, and so syncs nothing: "
	old := s.view.Find(a.entry.Key)
	kind, _ := s.view.Kinds.Kind(catalog.GVKOf(a.entry.Source)) // The dry run tells what is not served.
	if old == nil || kind == nil || kind.Unknown {
		return
	}
	w := s.sending(a.Step, kind, a.entry)
	if a.Verb == admission.Compare {
		// What does not fit the changed CRD either is refused when it is sent.
		err := kind.CheckServerSide(w.content)
		if err == nil {
			return
		}
		if changed, _ := s.allKinds.Kind(kind.GVK); changed != nil && changed.CheckServerSide(w.content) == nil {
			a.general.Deny(decoding, cannot+err.Error()+"; change the CRD first, in a sync of its own")
		}
		return
	}
	stored := s.storedAs(ctx, old, a.former())
	if stored == nil {
		return
	}
	for _, found := range s.update(ctx, w, stored, w.serverSide).Findings {
		if found.Result == finding.Deny {
			source := request.Source{Policy: found.Policy, Rule: found.Rule}
			a.general.Violation(source, true, cannot+found.Message, found.Field)
		}
	}
}

// checkMergeKeys refuses an object that a client-side apply can create, and can never compare or patch.
// Of the lists that are merged by a key, validation lets only pull secrets go without it.
func checkMergeKeys(a *attempt, w sending) {
	isNameless := func(secret map[string]any) bool { return manifest.String(secret, "name") == "" }
	secrets := manifest.Maps(admission.PodSpecOf(a.entry.Source), "imagePullSecrets")
	if a.Apply != admission.ClientSide || a.verb == "" || !slices.ContainsFunc(secrets, isNameless) {
		return
	}
	if _, err := a.kind.ApplyClientSide(a.own.GetObject(), w.content, w.content); err != nil {
		a.general.Deny(decoding, "Argo CD could never compare it once it is stored: "+err.Error()+
			"; remove the entry of imagePullSecrets that has no name")
	}
}
