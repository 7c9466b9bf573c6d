package gatekeeper

import (
	"fmt"

	expansionapi "github.com/open-policy-agent/gatekeeper/v3/apis/expansion/unversioned"
	"github.com/open-policy-agent/gatekeeper/v3/apis/mutations/unversioned"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/expansion"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/mutation/mutators"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/mutation/path/parser"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/mutation/types"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// mutator is an Assign, an AssignMetadata, an AssignImage or a ModifySet.
type mutator struct {
	types.Mutator
	source request.Source
	// asksFor is the name of the field that it has an external data provider fill, if it does.
	asksFor string
}

func newMutator(object manifest.Object) (*mutator, error) {
	content := manifest.CloneMap(object.Content)
	delete(content, "status")
	delete(manifest.Map(content, "metadata"), "namespace")
	// These are the defaults of Gatekeeper's CRDs.
	setDefault := func(fields map[string]any, name, value string) {
		if fields != nil && fields[name] == nil {
			fields[name] = value
		}
	}
	external := manifest.Map(content, "spec", "parameters", "assign", "externalData")
	setDefault(external, "dataSource", string(types.DataSourceValueAtLocation))
	setDefault(external, "failurePolicy", string(types.FailurePolicyFail))

	m := &mutator{source: request.Source{Policy: object.Ref()}}
	var err error
	switch admission.KindOf(object) {
	case admission.AssignKind:
		m.Mutator, err = build(content, mutators.MutatorForAssign)
	case admission.AssignMetadataKind:
		m.Mutator, err = build(content, mutators.MutatorForAssignMetadata)
	case admission.AssignImageKind:
		m.Mutator, err = build(content, mutators.MutatorForAssignImage)
	default:
		parameters := manifest.Map(content, "spec", "parameters")
		setDefault(parameters, "operation", string(unversioned.MergeOp))
		operation := unversioned.Operation(manifest.String(parameters, "operation"))
		if operation != "" && operation != unversioned.MergeOp && operation != unversioned.PruneOp {
			return nil, fmt.Errorf("the operation %q is neither merge nor prune", operation)
		}
		m.Mutator, err = build(content, mutators.MutatorForModifySet)
	}
	if err == nil && external != nil {
		m.asksFor = fieldOf(m.Path())
	}
	return m, err
}

// build relies on all versions of a mutator having one shape.
func build[T any, M types.Mutator](content map[string]any, from func(*T) (M, error)) (types.Mutator, error) {
	typed := new(T)
	if err := manifest.Decode(content, typed); err != nil {
		return nil, err
	}
	return from(typed)
}

// fieldOf returns the last name in a path that is the API's and not a label's or an annotation's.
func fieldOf(path parser.Path) string {
	var name string
	for _, node := range path.Nodes {
		if field, isField := node.(*parser.Object); isField && name != "labels" && name != "annotations" {
			name = field.Reference
		}
	}
	return name
}

func newExpansion(object manifest.Object) (*expansionapi.ExpansionTemplate, error) {
	typed := &expansionapi.ExpansionTemplate{}
	if err := manifest.Decode(object.Content, typed); err != nil {
		return nil, err
	}
	return typed, expansion.ValidateTemplate(typed)
}
