package cluster

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// presence is what a sync knows of the objects that the cluster does not hold now. One is missing only
// if a snapshot lacks it and nothing renders it, if the change removes it, or if it comes only later.
type presence struct {
	// coming says when an object comes, and gone why it went.
	coming, gone map[admission.Key]string
	// withheld are the new hooks that the sync does not run.
	withheld map[admission.Key]bool
	// swept has the Namespace or CRD that took an object with it.
	swept map[admission.Key]admission.Key
	// possible are the objects that something else may bring in time.
	possible map[admission.Key]bool
	// definitions has the CRD of each custom kind, and aggregated the groups that need none.
	definitions map[admission.GroupKind]admission.Key
	aggregated  map[string]bool
}

func newPresence() presence {
	return presence{
		coming: map[admission.Key]string{}, gone: map[admission.Key]string{}, swept: map[admission.Key]admission.Key{},
		possible: map[admission.Key]bool{}, definitions: map[admission.GroupKind]admission.Key{},
		aggregated: map[string]bool{}, withheld: map[admission.Key]bool{},
	}
}

// expect notes what the plan and the neighbours will bring.
func (s *syncing) expect(deployed []*lookup.Entry, neighbours []neighbour) {
	for _, name := range append([]string{"default", "kube-system", "kube-public", "kube-node-lease"}, s.Namespaces...) {
		s.possible[admission.NamespaceKey(name)] = true
	}
	for _, stage := range slices.Backward(s.Stages) {
		for _, step := range stage.Steps {
			if !step.Verb.OnlyAsks() && step.Verb != admission.Delete {
				s.coming[s.entryOf(step).Key] = "in " + stage.Name
			} else if step.Withheld {
				s.withheld[s.entryOf(step).Key] = true
			}
		}
	}
	defining, kept := slices.Clone(deployed), slices.Clone(s.entries)
	for _, n := range neighbours {
		if n.before != nil {
			defining = append(defining, n.before)
		}
		if n.after == nil {
			continue
		}
		_, isOurs := s.coming[n.Key]
		if kept = append(kept, n.after); n.Order == admission.Later || n.Order == admission.Child {
			if !isOurs {
				s.coming[n.Key] = "with " + n.Environment + ", which waits for this environment"
			}
		} else if isOurs {
			s.possible[n.Key] = true
		}
	}
	for _, entry := range append(defining, kept...) {
		for _, kind := range admission.DefinedBy(entry.Source) {
			s.definitions[kind] = entry.Key
		}
	}
	for _, entry := range kept {
		if entry.GroupKind == admission.APIServiceKind {
			s.aggregated[manifest.String(entry.Source.Content, "spec", "group")] = true
		}
		for _, name := range admission.MadeNames(entry.Source) {
			for _, kind := range []admission.GroupKind{admission.SecretKind, admission.ConfigMapKind, admission.ClaimKind} {
				s.possible[admission.Key{GroupKind: kind, Namespace: entry.Namespace, Name: name}] = true
			}
		}
	}
}

// isAlwaysThere reports whether Kubernetes itself makes the object.
func isAlwaysThere(key admission.Key) bool {
	return key.GroupKind == admission.ServiceAccountKind && key.Name == "default" ||
		key.GroupKind == admission.PriorityClassKind && strings.HasPrefix(key.Name, "system-") ||
		key.GroupKind == admission.ConfigMapKind && key.Name == "kube-root-ca.crt"
}

// absence says why an object is known to be missing and what would cure that, or is empty.
func (s *syncing) absence(key admission.Key) string {
	if s.view.Find(key) != nil || s.possible[key] || isAlwaysThere(key) {
		return ""
	}
	why, isGone := s.gone[key]
	switch when, isComing := s.coming[key]; {
	case !isGone && s.bundle.Names(key):
		return ""
	case isComing:
		return s.tooLate("comes", when)
	case isGone && strings.HasPrefix(why, removedByChange):
		return "is one that " + why + "; keep it while it is needed"
	case isGone:
		return why + "; keep it while it is needed"
	case s.withheld[key]:
		return "is a hook that this sync does not run; correct its hook, or make it an ordinary object"
	case s.bundle.IsComplete(key.GroupKind) && !s.Partial && !s.isInNewNamespace(key):
		return notInSnapshot
	}
	return ""
}

// isInNewNamespace holds for a ConfigMap in a namespace that the snapshot lacks: controllers put some,
// such as trust bundles, into each that they see.
func (s *syncing) isInNewNamespace(key admission.Key) bool {
	return key.GroupKind == admission.ConfigMapKind && s.bundle.Find(admission.NamespaceKey(key.Namespace)) == nil
}

const notInSnapshot = "is not in the snapshot, and nothing renders it; add it, or take a new snapshot"

func (s *syncing) tooLate(verb, when string) string {
	switch {
	case strings.HasPrefix(when, "with "):
		return fmt.Sprintf("%s only %s; deploy it in one that comes first", verb, when)
	case when == "in "+s.stage.Name:
		when = "after all of " + s.stage.Name + " has been tried"
	default:
		when += ", and " + s.stage.Name + " needs it before"
	}
	return strings.TrimSuffix(fmt.Sprintf("%s only %s; %s", verb, when, s.stage.Cure), "; ")
}

func missingSource(key admission.Key) request.Source {
	return request.Source{Policy: missingStage, Rule: key.Kind}
}

// require refuses, and reports true, if an object is known to be missing.
func (s *syncing) require(answer *request.Answer, key admission.Key) (isMissing bool) {
	why := s.absence(key)
	if why != "" {
		answer.Deny(missingSource(key), key.String()+" "+why)
	}
	return why != ""
}

// requireKind refuses, and reports true, if a custom kind is known not to be served.
func (s *syncing) requireKind(answer *request.Answer, kind admission.GroupKind) (isMissing bool) {
	// A deployer that runs has its own kinds.
	isDeployers := strings.HasSuffix(kind.Group, ".toolkit.fluxcd.io") ||
		kind.Group == admission.ProjectKind.Group && strings.HasPrefix(kind.Kind, "App")
	if isDeployers || s.aggregated[kind.Group] || s.bundle.Aggregates(kind.Group) {
		return false
	}
	key, isDefined := s.definitions[kind]
	if !isDefined {
		key, isDefined = s.bundle.DefinitionOf(kind)
	}
	var why string
	if isDefined {
		why = s.absence(key)
	} else if s.bundle.IsComplete(admission.DefinitionKind) && !s.Partial {
		why = notInSnapshot
	}
	definer := "CRD"
	if kind.Group == admission.ConstraintGroup {
		definer = admission.TemplateKind.Kind
	}
	if why != "" {
		answer.Deny(request.Source{Policy: missingStage, Rule: admission.DefinitionKind.Kind},
			fmt.Sprintf("no matches for kind %s in %s: its %s %s", kind.Kind, kind.Group, definer, why))
	}
	return why != ""
}

// podSpecOf returns the spec of a request that creates a pod, and else nil.
func podSpecOf(r *request.Request) map[string]any {
	if r.Attributes == nil || r.GetOldObject() != nil {
		return nil
	}
	if _, isPod := r.GetObject().(*core.Pod); !isPod {
		return nil
	}
	versioned, err := r.Versioned(r.Kind.GVK)
	if err != nil {
		return nil
	}
	return manifest.Map(versioned.VersionedObject.(*unstructured.Unstructured).Object, "spec")
}

// requireForPod refuses a new pod whose account or class is missing, as the first plugins do.
func (s *syncing) requireForPod(r *request.Request) {
	if spec := podSpecOf(r); spec != nil {
		for _, key := range admission.CreateNeeds(spec, r.GetNamespace()) {
			s.require(&r.Answer, key)
		}
	}
}

// requireToStart says what keeps an admitted pod from starting.
func (s *syncing) requireToStart(answer *request.Answer, pod *request.Request) {
	for _, need := range admission.StartNeeds(podSpecOf(pod), pod.GetNamespace()) {
		if s.require(answer, need.Key) || !s.lacksEntry(need) {
			continue
		}
		why := "has no key " + need.Entry + "; add it, or make it optional"
		if when, isComing := s.coming[need.Key]; isComing && s.bringsEntry(need) {
			why = s.tooLate("gets the key "+need.Entry, when)
		}
		answer.Deny(missingSource(need.Key), need.String()+" "+why)
	}
}

func hasEntry(entry *lookup.Entry, name string) bool {
	return entry != nil && slices.Contains(admission.Entries(entry.Source), name)
}

func (s *syncing) bringsEntry(need admission.Reference) bool {
	brings := func(entry *lookup.Entry) bool { return entry.Key == need.Key && hasEntry(entry, need.Entry) }
	return slices.ContainsFunc(s.entries, brings)
}

// lingers reports whether a Secret keeps a key that has left its stringData. That field is only ever merged
// into data, so a patch that drops the key removes nothing, unless the deployer has moved it to data first.
func (s *syncing) lingers(secret *lookup.Entry, name string) bool {
	a := s.written[secret]
	return a != nil && a.verb == admission.Patch && !a.Normalize && a.old != nil &&
		manifest.Field(a.old.Source.Content, "stringData", name) != nil
}

// lacksEntry reports whether a deployed ConfigMap or Secret is known to lack a key. One that is empty,
// or has an annotation for some controller, may be filled in on the cluster.
func (s *syncing) lacksEntry(need admission.Reference) bool {
	held := s.view.Deployed(need.Key)
	if need.Entry == "" || held == nil || s.possible[need.Key] || hasEntry(held, need.Entry) ||
		s.lingers(held, need.Entry) {
		return false
	}
	for name := range held.Source.Annotations() {
		domain, _, isQualified := strings.Cut(name, "/")
		isDeployers := strings.HasSuffix(domain, "helm.sh") || domain == "argocd.argoproj.io"
		if isQualified && !isDeployers {
			return false
		}
	}
	wasThere := hasEntry(s.before.view.Deployed(need.Key), need.Entry)
	return wasThere || s.bringsEntry(need) || len(admission.Entries(held.Source)) > 0
}
