package neighbours

import (
	"cmp"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

// podKinds are those whose objects take a quota's room for pods, claims or ReplicaSets.
var podKinds = []admission.GroupKind{
	admission.DeploymentKind, admission.RolloutKind, admission.ClaimKind, {Kind: "Pod"}, {Kind: "ReplicationController"},
	{Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "DaemonSet"}, {Group: "apps", Kind: "ReplicaSet"},
}

// search gathers the keys of the objects that one environment needs.
type search struct {
	*Index
	*member
	keys  []admission.Key
	asked map[admission.Key]bool
	// namespaces are those of the environment's objects, and kinds their kinds.
	namespaces []string
	kinds      []admission.GroupKind
}

func (x *Index) newSearch(m *member) *search {
	return &search{Index: x, member: m, asked: map[admission.Key]bool{}}
}

// find adds the objects of some keys and topics.
func (s *search) find(wanted ...admission.Key) {
	for _, key := range wanted {
		if s.asked[key] {
			continue
		}
		s.asked[key] = true
		if at := (place{s.pool, key}); strings.HasPrefix(key.Name, "/") {
			s.find(s.topics[at]...)
		} else if s.holders[at] != nil {
			s.keys = append(s.keys, key)
		}
	}
}

// found returns a version of each object that was found, from some point on.
func (s *search) found(from int) []manifest.Object {
	var objects []manifest.Object
	for _, key := range s.keys[from:] {
		if all := s.holders[place{s.pool, key}]; len(all.kept) > 0 {
			objects = append(objects, *all.kept[0].after)
		} else {
			objects = append(objects, *all.left[0].before)
		}
	}
	return objects
}

// findNeeds adds what the requests for an environment's objects, and for their pods, depend on.
func (s *search) findNeeds(environment *layout.Environment, bundle Bundle) {
	for _, object := range environment.Objects {
		key := s.scopes.Key(object, environment.Namespace)
		if !slices.Contains(s.kinds, key.GroupKind) {
			s.kinds = append(s.kinds, key.GroupKind)
			s.find(definitionOf(key.GroupKind), serviceOf(key.Group))
		}
		s.findNamespace(key.Namespace)
		s.findForPods(object, key.Namespace)
		switch key.Kind {
		case admission.ClaimKind.Kind, "StatefulSet":
			s.find(every(admission.StorageClassKind, ""))
		case admission.IngressKind.Kind:
			s.find(every(admission.IngressClassKind, ""))
		case admission.PriorityClassKind.Kind:
			s.find(every(admission.PriorityClassKind, ""))
		}
	}
	s.findNamespace(environment.Deployer.StorageNamespace())
	from := len(s.keys)
	s.find(policies)
	deployed := s.found(from)
	s.findParameters(slices.Concat(deployed, bundle.native))
	s.findForGatekeeper(environment.Objects, slices.Concat(deployed, bundle.gatekeepers))
}

func (s *search) findNamespace(name string) {
	if name != "" && !s.asked[every(admission.QuotaKind, name)] {
		s.namespaces = append(s.namespaces, name)
		s.find(admission.NamespaceKey(name), every(admission.LimitRangeKind, name), every(admission.QuotaKind, name))
	}
}

func (s *search) findForPods(object manifest.Object, namespace string) {
	from := len(s.keys)
	specs := []map[string]any{admission.PodSpecOf(object)}
	if key, refers := admission.WorkloadRefOf(object, namespace); refers {
		s.find(key)
		for _, referred := range s.found(from) {
			specs = append(specs, admission.PodSpecOf(referred))
		}
	}
	for _, need := range admission.RolloutNeeds(object, namespace) {
		s.find(need.Key)
	}
	for _, spec := range specs {
		if spec == nil {
			continue
		}
		// Any PriorityClass may be the default.
		s.find(append(admission.CreateNeeds(spec, namespace), every(admission.PriorityClassKind, ""))...)
		for _, need := range admission.StartNeeds(spec, namespace) {
			s.find(need.Key, makerOf(namespace, need.Name))
		}
	}
}

// findParameters adds the objects that the bindings of the API server's policies refer to.
func (s *search) findParameters(objects []manifest.Object) {
	kinds := map[string]admission.GroupKind{}
	for _, policy := range objects {
		if kind := manifest.Map(policy.Content, "spec", "paramKind"); kind != nil {
			kinds[policy.Name()] = admission.KindOf(manifest.Object{Content: kind})
		}
	}
	for _, binding := range objects {
		kind, hasParameters := kinds[manifest.String(binding.Content, "spec", "policyName")]
		if !hasParameters {
			continue
		}
		ref := manifest.Map(binding.Content, "spec", "paramRef")
		namespaces := append([]string{""}, s.namespaces...)
		if namespace := manifest.String(ref, "namespace"); namespace != "" {
			namespaces = []string{namespace}
		}
		for _, namespace := range namespaces {
			name := cmp.Or(manifest.String(ref, "name"), every(kind, namespace).Name)
			s.find(admission.Key{GroupKind: kind, Namespace: namespace, Name: name}, definitionOf(kind))
		}
	}
}

// findRivals adds what competes with an environment's objects for a name, a node port, a claim or a quota.
func (s *search) findRivals(environment *layout.Environment, bundle Bundle) {
	for _, object := range environment.Objects {
		key := s.scopes.Key(object, environment.Namespace)
		if s.find(key); key.GroupKind == admission.ClaimKind && s.mayBindLate(bundle) {
			s.find(usersOf(key.Namespace, key.Name))
		}
		for _, number := range admission.NodePorts(object) {
			s.find(nodePort(number))
		}
	}
	for _, namespace := range s.namespaces {
		if bundle.limited[namespace] || len(s.topics[place{s.pool, every(admission.QuotaKind, namespace)}]) > 0 {
			for _, kind := range slices.Concat(podKinds, s.kinds) {
				s.find(every(kind, namespace))
			}
		}
	}
}

// mayBindLate reports whether a class is known whose claims are bound only for a pod.
func (s *search) mayBindLate(bundle Bundle) bool {
	return bundle.bindsLate || slices.ContainsFunc(s.found(0), admission.BindsLate)
}

// findRights adds the bindings of a user and of its groups, their roles, and those that the environment binds.
func (s *search) findRights(environment *layout.Environment, user admission.User) {
	subjects := append([]string{user.Name, "system:authenticated"}, user.Groups...)
	namespaces := append([]string{""}, s.namespaces...)
	if account, isAccount := strings.CutPrefix(user.Name, "system:serviceaccount:"); isAccount {
		namespace, _, _ := strings.Cut(account, ":")
		subjects = append(subjects, "system:serviceaccounts", "system:serviceaccounts:"+namespace)
		namespaces = append(namespaces, namespace)
	}
	findRole := func(binding manifest.Object, namespace string) {
		key := admission.Key{GroupKind: admission.ClusterRoleKind, Name: manifest.String(binding.Content, "roleRef", "name")}
		if manifest.String(binding.Content, "roleRef", "kind") == admission.RoleKind.Kind {
			key.GroupKind, key.Namespace = admission.RoleKind, namespace
		}
		s.find(key)
	}
	for _, namespace := range namespaces {
		from := len(s.keys)
		for _, subject := range subjects {
			s.find(bindingsOf(subject, namespace))
		}
		for _, binding := range s.found(from) {
			findRole(binding, namespace)
		}
	}
	for _, object := range environment.Objects {
		findRole(object, cmp.Or(object.Namespace(), environment.Namespace))
	}
	s.find(aggregable)
}
