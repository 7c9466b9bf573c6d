package cluster

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// pulled is an image of a pod, under the list and the name by which its place in a template is found.
type pulled struct {
	list, name, key string
	image           string
	platforms       []admission.Platform
}

func (p pulled) isLike(other pulled) bool {
	return p.image == other.image && reflect.DeepEqual(p.platforms, other.platforms)
}

// pulls returns the images that the sync's pods have, and that those before them had not.
func (s *syncing) pulls(ctx context.Context, warnOnPods bool) []admission.Pull {
	var pulls []admission.Pull
	told := map[int]bool{}
	for _, a := range s.attempts {
		if a.Object == admission.NoObject || a.Verb == admission.Try || a.own == nil || a.refused() || told[a.Object] {
			continue
		}
		images := imagesOf(append([]*request.Request{a.own}, a.children...), a.made)
		if len(images) == 0 {
			continue
		}
		told[a.Object] = true
		had, doubt := s.formerImages(ctx, a), cmp.Or(a.Doubt, a.idle)
		for _, each := range images {
			if !slices.ContainsFunc(had, each.isLike) {
				had, pulls = append(had, each), append(pulls, admission.Pull{
					Object: a.Object, Field: a.placeOf(each), Step: a.stage.Name, Image: each.image, Platforms: each.platforms,
					Doubtful: warnOnPods || doubt != "", Doubt: doubt,
				})
			}
		}
	}
	return pulls
}

// formerImages are those that were pulled for the object that a step has found.
func (s *syncing) formerImages(ctx context.Context, a *attempt) []pulled {
	if a.old == nil {
		return nil
	}
	holder, stored := s.holderOf(a.old), s.objectOf(ctx, a.old)
	if stored == nil {
		return nil
	}
	if a.made == nil {
		return imagesOf([]*request.Request{request.New(a.kind, holder.view, s.sender, stored, nil)}, nil)
	}
	was := s.formerWorkload(a.old, stored)
	if was == nil || was.replicas == 0 && a.made.replicas > 0 {
		return nil
	}
	// If the old pods cannot be made, every image is taken to be new.
	children, _ := holder.offspring(was, func(w sending) *request.Request { return holder.imagine(ctx, w) })
	return imagesOf(children, was)
}

// imagesOf reads the last of some requests, if that is a pod and is admitted.
func imagesOf(requests []*request.Request, made *workload) []pulled {
	if len(requests) == 0 {
		return nil
	}
	r := requests[len(requests)-1]
	if r.Refused() || r.Kind.GVK != corev1.SchemeGroupVersion.WithKind("Pod") {
		return nil
	}
	versioned, _ := r.Kind.Versioned(r.GetObject(), r.Kind.GVK) // The pod was decoded from this version.
	pod, isPod := versioned.(*corev1.Pod)
	if !isPod {
		return nil
	}
	spec := pod.Spec
	if owners := pod.OwnerReferences; made != nil && len(owners) > 0 && owners[0].Kind == "DaemonSet" {
		// Its controller has picked a node by the template's affinity, and replaced that with the node's name.
		spec.Affinity = made.template.Spec.Affinity
	}
	var images []pulled
	platforms := platformsOf(spec)
	add := func(containers []corev1.Container, list string) {
		for _, c := range containers {
			if c.ImagePullPolicy != corev1.PullNever {
				images = append(images, pulled{list, c.Name, "image", c.Image, platforms})
			}
		}
	}
	add(spec.InitContainers, "initContainers")
	add(spec.Containers, "containers")
	for _, volume := range spec.Volumes {
		if source := volume.Image; source != nil && source.PullPolicy != corev1.PullNever {
			images = append(images, pulled{"volumes", volume.Name, "image.reference", source.Reference, nil})
		}
	}
	return images
}

// placeOf returns the field of a step's object that names an image, or "" if a mutator has added it.
func (a *attempt) placeOf(image pulled) string {
	list := a.templateField("spec." + image.list)
	for i, item := range manifest.Maps(a.entry.Source.Content, strings.Split(list, ".")...) {
		if manifest.String(item, "name") == image.name {
			return fmt.Sprintf("%s[%d].%s", list, i, image.key)
		}
	}
	return ""
}
