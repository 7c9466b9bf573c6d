package neighbours

import (
	"strconv"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// A topic has the form of a key whose name no object could have.
func topic(kind admission.GroupKind, namespace, about string) admission.Key {
	return admission.Key{GroupKind: kind, Namespace: namespace, Name: "/" + about}
}

func every(kind admission.GroupKind, namespace string) admission.Key {
	return topic(kind, namespace, "")
}
func anywhere(kind admission.GroupKind) admission.Key     { return topic(kind, "", "anywhere") }
func definitionOf(kind admission.GroupKind) admission.Key { return topic(kind, "", "definition") }
func serviceOf(group string) admission.Key                { return topic(admission.APIServiceKind, "", group) }
func makerOf(namespace, name string) admission.Key {
	return topic(admission.SecretKind, namespace, name)
}

func nodePort(number int64) admission.Key {
	return topic(admission.ServiceKind, "", strconv.FormatInt(number, 10))
}

func usersOf(namespace, claim string) admission.Key {
	return topic(admission.ClaimKind, namespace, claim)
}

func bindingsOf(subject, namespace string) admission.Key {
	return topic(admission.RoleBindingKind, namespace, subject)
}

var (
	policies             = topic(admission.GroupKind{}, "", "policies")
	gatekeeperController = topic(admission.DeploymentKind, "", "gatekeeper")
	aggregable           = topic(admission.ClusterRoleKind, "", "labelled")
)

func topicsOf(object manifest.Object, key admission.Key) []admission.Key {
	var topics []admission.Key
	for _, kind := range admission.DefinedBy(object) {
		topics = append(topics, definitionOf(kind))
	}
	for _, number := range admission.NodePorts(object) {
		topics = append(topics, nodePort(number))
	}
	for _, subject := range admission.Subjects(object, key.Namespace) {
		topics = append(topics, bindingsOf(subject, key.Namespace))
	}
	for _, name := range admission.MadeNames(object) {
		topics = append(topics, makerOf(key.Namespace, name))
	}
	for _, claim := range admission.ClaimsOf(object) {
		topics = append(topics, usersOf(key.Namespace, claim))
	}
	switch {
	case key.IsEvaluated():
		topics = append(topics, policies)
	case admission.IsGatekeeperController(object):
		topics = append(topics, gatekeeperController)
	case key.GroupKind == admission.APIServiceKind:
		topics = append(topics, serviceOf(manifest.String(object.Content, "spec", "group")))
	case key.GroupKind == admission.ClusterRoleKind && isAggregable(object):
		topics = append(topics, aggregable)
	}
	return topics
}

// isAggregable reports whether a ClusterRole has a label such as those by which others take in its rules.
func isAggregable(role manifest.Object) bool {
	for label := range role.Labels() {
		if strings.Contains(label, "aggregate") {
			return true
		}
	}
	return false
}
