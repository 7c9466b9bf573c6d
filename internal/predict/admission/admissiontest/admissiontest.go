// Package admissiontest stands in for the admission engine, which is slow to link, in tests of what calls it.
package admissiontest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// Compile implements admission.Compile. Its judge gives an object the result that its label "result"
// names, and refuses an update that changes the label "fixed". Each message says who asked what.
// A bundled object named "broken" does not compile.
func Compile(_ context.Context, kubeVersion string, bundled []manifest.Object) (admission.Judge, error) {
	if slices.ContainsFunc(bundled, func(o manifest.Object) bool { return o.Name() == "broken" }) {
		return nil, errors.New("the policy broken does not compile")
	}
	return judge{kubeVersion, len(bundled)}, nil
}

type judge struct {
	kubeVersion string
	bundled     int
}

func (judge) APIVersions() []string { return nil }

func (j judge) Judge(_ context.Context, batch admission.Batch) admission.Outcome {
	outcome := admission.Unjudged(batch.Objects)
	const format = "%s %v in %s on %s with %d policies"
	message := fmt.Sprintf(format, batch.User.Name, batch.User.Groups, batch.Namespace, j.kubeVersion, j.bundled)
	for i, object := range batch.Objects {
		result := finding.Result(object.Labels()["result"])
		found := finding.Finding{Result: result, Policy: "labels", Resource: object.Ref(), Message: message}
		found.Namespace = cmp.Or(object.Namespace(), batch.Namespace, "default")
		step := stepOf(batch, i)
		if step.Verb != admission.Create && slices.ContainsFunc(batch.Previous, func(old manifest.Object) bool {
			return old.Ref() == object.Ref() && old.Labels()["fixed"] != object.Labels()["fixed"]
		}) {
			found.Result, found.Rule, found.Operation = finding.Deny, "fixed", finding.Update
		}
		if step.Doubt != "" {
			found = found.Doubted(step.Doubt)
		}
		if found.Result != "" {
			outcome.ByObject[i] = append(outcome.ByObject[i], found)
		}
		outcome.Resources[i].Namespace = found.Namespace
		outcome.Resources[i].Admitted = new(found.Result != finding.Deny)
	}
	return outcome
}

// stepOf returns the last step that sends an object: a create, if the cluster no longer has it by then.
func stepOf(batch admission.Batch, object int) admission.Step {
	var last admission.Step
	if batch.Sync == nil {
		return last
	}
	isGone := batch.Sync.Rebuild
	for _, stage := range batch.Sync.Stages {
		for _, step := range stage.Steps {
			if step.Object == object {
				last = step
			} else if step.Verb == admission.Delete && step.Sent != nil {
				isGone = isGone || step.Sent.Ref() == batch.Objects[object].Ref()
			}
		}
	}
	if isGone {
		last.Verb = admission.Create
	}
	return last
}
