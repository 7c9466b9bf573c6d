package predict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// maxNamedOwners keeps the message short where a whole fleet shares an object.
const maxNamedOwners = 3

// owners knows which environments of a commit send each object, by name.
type owners map[objectKey][]string

// objectKey has no namespace in the entry that counts an object as cluster-scoped. Only the cluster
// knows which it is, so each object is entered both ways.
type objectKey struct{ cluster, installation, group, kind, namespace, name string }

func newOwners(found layout.Found) owners {
	index := owners{}
	for _, environment := range found.Environments {
		for _, object := range environment.Objects {
			if !isOwned(object) {
				continue
			}
			for _, namespace := range []string{"", cmp.Or(object.Namespace(), environment.Namespace, "default")} {
				key := keyOf(environment, object, namespace)
				if names := index[key]; len(names) == 0 || names[len(names)-1] != environment.Name {
					index[key] = append(names, environment.Name)
				}
			}
		}
	}
	return index
}

func keyOf(environment layout.Environment, object manifest.Object, namespace string) objectKey {
	return objectKey{environment.Cluster, environment.Installation, object.Group(), object.Kind(), namespace, object.Name()}
}

// isOwned leaves out objects whose names are generated, and the Namespace that a deployer makes on
// the side, which no file declares.
func isOwned(object manifest.Object) bool {
	named := manifest.String(object.Content, "metadata", "name") != ""
	return named && (object.File != "" || !object.Is("", "Namespace"))
}

// conflicts warns of the environment's objects that another environment sends to the same cluster.
func (o owners) conflicts(environment layout.Environment, outcome admission.Outcome) []finding.Finding {
	// Only a cluster that has judged the objects has said which of them are namespaced.
	if slices.ContainsFunc(outcome.Findings, finding.Finding.IsTrouble) {
		return nil
	}
	var findings []finding.Finding
	for i, resource := range outcome.Resources {
		object := environment.Objects[i]
		names := o[keyOf(environment, object, resource.Namespace)]
		if len(names) < 2 || !isOwned(object) {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(names[:min(len(names), maxNamedOwners+1)]), func(name string) bool { return name == environment.Name })
		others = others[:min(len(others), maxNamedOwners)]
		named := strings.Join(others, ", ")
		if more := len(names) - 1 - len(others); more > 0 {
			named += " " + phrase.AndMore(more)
		}
		findings = append(findings, finding.Finding{
			Result: finding.Warn, Policy: "ownership", Rule: "one-owner", Resource: object.Ref(), Namespace: resource.Namespace,
			Message: fmt.Sprintf("also owned by %s, so each sync overwrites the other's; rename it or keep it in one environment", named),
			File:    object.File, Line: object.Line,
		})
	}
	return findings
}
