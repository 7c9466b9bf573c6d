package cluster

import (
	"context"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// pluginKinds are those by which built-in plugins change and refuse other objects.
var pluginKinds = []admission.GroupKind{
	admission.LimitRangeKind, admission.QuotaKind, admission.ServiceAccountKind, admission.PriorityClassKind,
	admission.RuntimeClassKind, admission.StorageClassKind, admission.IngressClassKind,
}

// evaluation is a batch with no sync: each of its objects is sent by itself.
type evaluation struct {
	// first takes the objects, and knows only the batch's namespaces, kinds and parameters.
	// after holds the whole batch, and takes what its workloads' controllers send.
	first, after *server
	sender       user.Info
	previous     map[admission.Key]*lookup.Entry
	limitsPods   bool
}

func (c *cluster) evaluate(ctx context.Context, batch admission.Batch, entries []*lookup.Entry) []verdict {
	e := evaluation{sender: senderOf(batch), previous: map[admission.Key]*lookup.Entry{}}
	e.first = &server{cluster: c, view: c.bundle.View(), awaitsStatus: true}
	forPlugins := func(entry *lookup.Entry) bool { return slices.Contains(pluginKinds, entry.GroupKind) }
	e.first.view.Put(slices.DeleteFunc(slices.Clone(entries), forPlugins)...)
	e.after = &server{cluster: c, view: e.first.view.Clone()}
	e.first.withoutBatch = c.bundle.View()
	e.first.withoutBatch.Kinds = e.first.view.Kinds
	for _, entry := range entries {
		if forPlugins(entry) {
			e.after.view.Put(entry)
		}
		e.limitsPods = e.limitsPods || entry.GroupKind == admission.LimitRangeKind || entry.GroupKind == admission.QuotaKind
	}
	for _, object := range batch.Previous {
		if entry := lookup.NewEntry(e.first.view.Kinds, object, batch.Namespace); entry.Name != "" {
			e.previous[entry.Key] = entry
			e.first.withoutBatch.Put(entry)
		}
	}
	verdicts := make([]verdict, len(entries))
	request.Parallel(len(entries), func(i int) {
		verdicts[i].guard(ctx, func() error { return e.judge(ctx, &verdicts[i], entries[i]) })
	})
	return verdicts
}

// judge answers for one object: its create or its update, and the pods that it would bring.
func (e *evaluation) judge(ctx context.Context, v *verdict, entry *lookup.Entry) error {
	kind, err := v.resolve(e.first.view.Kinds, entry.Source)
	if kind == nil {
		return err
	}
	noteKind(&v.general, kind, entry.Source)
	w := sending{kind: kind, content: placed(entry.Source.Content, entry.Namespace), sender: e.sender, strict: true}
	previous := e.previous[entry.Key]
	if previous != nil && v.canConvert(kind, previous.Source) {
		v.own, v.updates = e.update(ctx, w, previous), true
	}
	if v.own == nil {
		v.own, v.updates = e.first.create(ctx, w, nil), false
	}
	if v.refused() {
		return nil
	}
	noteService(&v.general, v.own, entry.Source)
	if entry.GroupKind == admission.NamespaceKind {
		deployed := e.first.bundle.View()
		if previous != nil {
			deployed.Put(previous)
		}
		e.first.noteNamespace(&v.general, deployed, entry.Source)
	}
	if entry.Source.Is("", "Pod") && !v.updates && e.limitsPods {
		// The batch's own LimitRange or quota is applied first, so the pod meets it too.
		v.children = []*request.Request{e.after.create(ctx, w, v.own)}
	} else if made := e.after.workloadOf(&v.general, kind, v.own.GetObject()); made != nil {
		v.children, err = e.after.offspring(made, func(child sending) *request.Request {
			return e.after.create(ctx, child, v.own)
		})
	}
	return err
}

// update returns nil if no cluster could hold the previous object, which leaves the create.
func (e *evaluation) update(ctx context.Context, w sending, previous *lookup.Entry) *request.Request {
	kind, err := e.first.view.Kinds.Kind(catalog.GVKOf(previous.Source))
	if err != nil {
		return nil
	}
	before := sending{kind: kind, content: placed(previous.Source.Content, previous.Namespace), sender: e.sender}
	metadata := manifest.Map(before.content, "metadata")
	// An object read from a cluster is already as the cluster holds it.
	isLive := manifest.String(metadata, "uid") != "" && manifest.String(metadata, "resourceVersion") != ""
	merged := w.serverSide
	switch {
	case reflect.DeepEqual(before.content, w.content) && w.kind.IsStoredWhole():
		merged = keepOld
	case isLive:
		merged = w.threeWay(lastApplied(before.content))
	default:
		before.apply = admission.ServerSide
	}
	var old runtime.Object
	if isLive {
		old, _ = kind.DecodeLeniently(before.content) // What does not decode is held by no cluster.
	} else {
		// Of a bare previous object we know only what it says, so no policy has changed it.
		old = e.first.stored(ctx, before, e.first.mutating()[:1])
	}
	if old == nil {
		return nil
	}
	return e.first.update(ctx, w, old, merged)
}

// lastApplied is what `kubectl apply` last sent for a live object; without it, nothing is removed.
func lastApplied(live map[string]any) map[string]any {
	text := manifest.String(live, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if objects, err := manifest.Parse("", []byte(text)); err == nil && len(objects) == 1 {
		return objects[0].Content
	}
	return map[string]any{}
}
