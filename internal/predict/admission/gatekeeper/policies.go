// Package gatekeeper answers as Gatekeeper's webhooks would, on Gatekeeper's own code.
package gatekeeper

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/lru"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// engine is the source of what no one policy says.
var engine = request.Source{Policy: "Gatekeeper"}

// Policies is a cluster's Gatekeeper, compiled. It is safe for concurrent use.
type Policies struct {
	installation
	// bundled is the bundle's, and inForce has what has been deployed too.
	bundled, inForce *set
	templates        map[admission.GroupKind]*template
	// rendered keeps, by digest, a func() (*template, error) for each template that releases have brought.
	rendered *lru.Cache
	// Notes are findings about the policies themselves.
	Notes []finding.Finding
}

// isSetting reports whether the object is a SyncSet, or the Config that Gatekeeper reads.
func (p *Policies) isSetting(object manifest.Object) bool {
	if admission.KindOf(object) == admission.GatekeeperConfigKind {
		isElsewhere := p.isRegistered && object.Namespace() != "" && object.Namespace() != p.namespace
		return object.Name() == configName && !isElsewhere
	}
	return admission.KindOf(object) == admission.SyncSetKind
}

// isOwnKind reports whether the request is for one of Gatekeeper's objects, which it checks and never mutates.
func isOwnKind(r *request.Request) bool {
	name, isOwn := strings.CutSuffix(r.Kind.GVK.Group, ".gatekeeper.sh")
	return isOwn && name != "syncset" && name != "connection"
}

// Reaches says in which namespaces each constraint applies.
func (p *Policies) Reaches() []request.Reach {
	var reaches []request.Reach
	for _, c := range p.bundled.constraints {
		selector, err := metav1.LabelSelectorAsSelector(cmp.Or(c.match.NamespaceSelector, &metav1.LabelSelector{}))
		if err != nil || len(c.atWebhook) == 0 {
			continue
		}
		reaches = append(reaches, request.Reach{Policy: c.source.Policy, Covers: func(set map[string]string) bool {
			return p.validation.CoversNamespace(set) && selector.Matches(labels.Set(set))
		}})
	}
	return reaches
}
