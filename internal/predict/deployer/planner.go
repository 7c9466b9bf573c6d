package deployer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// planner gathers the steps of one change.
type planner struct {
	Change
	Sync
	// keys are those of the head's objects, in order.
	keys     []admission.Key
	deployed map[admission.Key]manifest.Object
	others   map[admission.Key][]admission.Neighbour
}

func newPlanner(change Change) *planner {
	p := &planner{
		Change: change, deployed: map[admission.Key]manifest.Object{}, others: map[admission.Key][]admission.Neighbour{},
	}
	if head := change.Head; head != nil {
		for _, object := range head.Objects {
			p.keys = append(p.keys, p.Scopes.Key(object, head.Namespace))
		}
	}
	if base := change.Base; base != nil {
		p.Deployed = base.Helm.atEarlierCommit(base.Deployed())
		for _, object := range p.Deployed {
			p.deployed[p.Scopes.Key(object, base.Namespace)] = object
		}
	}
	for _, other := range change.Neighbours {
		if other.Environment != "" && !other.Incidental {
			p.others[other.Key] = append(p.others[other.Key], other)
		}
	}
	return p
}

// stage adds a stage, unless it has nothing to do.
func (p *planner) stage(stage admission.Stage) {
	if len(stage.Steps) > 0 || stage.Waits {
		p.Stages = append(p.Stages, stage)
	}
}

func (p *planner) isChanged(object int) bool {
	return !manifest.SameContent(p.deployed[p.keys[object]], p.Head.Objects[object])
}

// isNew reports whether the base lacks one of the head's objects, even as a hook.
func (p *planner) isNew(object int) bool {
	return p.Base == nil || !slices.ContainsFunc(p.Base.Objects, func(old manifest.Object) bool {
		return p.Scopes.Key(old, p.Base.Namespace) == p.keys[object]
	})
}

// adopts reports whether one of the head's objects was deployed by another tool.
func (p *planner) adopts(object int) bool {
	tool := p.Head.Tool
	if _, isOurs := p.deployed[p.keys[object]]; isOurs {
		return p.Base.Tool != tool && p.Base.Tool != ""
	}
	return slices.ContainsFunc(p.others[p.keys[object]], func(other admission.Neighbour) bool {
		return other.Before != nil && other.Tool != "" && Tool(other.Tool) != tool
	})
}

// removed returns the deployed objects that neither the head nor another environment has, last first.
func (p *planner) removed() []manifest.Object {
	kept := map[admission.Key]bool{}
	for _, key := range p.keys {
		kept[key] = true
	}
	if p.Head != nil {
		for _, content := range p.Head.Skipped {
			kept[p.Scopes.Key(manifest.Object{Content: content}, p.Head.Namespace)] = true
		}
	}
	var removed []manifest.Object
	for _, object := range slices.Backward(p.Deployed) {
		key := p.Scopes.Key(object, p.Base.Namespace)
		if !kept[key] && !slices.ContainsFunc(p.others[key], admission.Neighbour.TakesOver) {
			kept[key], removed = true, append(removed, object)
		}
	}
	return removed
}

// deletions are the steps that prune.
func (p *planner) deletions() []admission.Step {
	var steps []admission.Step
	for _, object := range p.removed() {
		if p.Base.Prunes(p.Head, object) {
			steps = append(steps, deletion(object))
		}
	}
	return steps
}

func deletion(object manifest.Object) admission.Step {
	return admission.Step{Verb: admission.Delete, Object: admission.NoObject, Sent: &object}
}

// oppose adds an objection to one of the head's objects, or else to its declaration.
func (p *planner) oppose(result finding.Result, rule string, object int, format string, args ...any) *Objection {
	found := finding.Finding{Result: result, Policy: finding.StageDeployer, Rule: rule}
	found.Message = fmt.Sprintf(format, args...)
	if object != admission.NoObject {
		found.Resource = p.Head.Objects[object].Ref()
	} else if declaration := p.Head.declaration(); declaration.Content != nil {
		found.Resource, found.Namespace = declaration.Ref(), declaration.Namespace()
	}
	p.Objections = append(p.Objections, Objection{Finding: found, Object: object})
	return &p.Objections[len(p.Objections)-1]
}

func annotation(object manifest.Object, key string) string {
	return manifest.String(object.Content, "metadata", "annotations", key)
}

// listed returns the items of an annotation that is a list with commas.
func listed(object manifest.Object, key string) []string {
	return strings.FieldsFunc(annotation(object, key), func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
}

// expires reports whether an object is a Job that its controller deletes once it has finished.
func expires(object manifest.Object) bool {
	return object.Is("batch", "Job") && manifest.Field(object.Content, "spec", "ttlSecondsAfterFinished") != nil
}

// ownerOf names the other environment that has one of the head's objects by the time that it is sent.
func (p *planner) ownerOf(object int) string {
	key := p.keys[object]
	if _, isOurs := p.deployed[key]; isOurs {
		return ""
	}
	var owner string
	for _, other := range p.others[key] {
		waitsForUs := other.Order == admission.Later || other.Order == admission.Child
		if other.Before != nil && (waitsForUs || !other.Pruned) || other.After != nil && !waitsForUs {
			owner = cmp.Or(owner, other.Environment)
		}
	}
	return owner
}
