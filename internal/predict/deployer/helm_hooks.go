package deployer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// runHooks sends the hooks of an event, each once the last has finished.
func (h *helmAction) runHooks(event string) {
	if event != "test" && h.setting("disableHooks") == true {
		return
	}
	cleanUp := admission.Stage{Name: event + " clean-up"}
	for _, i := range h.hooks {
		hook := h.Head.Objects[i]
		events := listed(hook, manifest.HelmHookAnnotation)
		if !slices.Contains(events, event) && !slices.Contains(events, event+"-success") {
			continue
		}
		step := admission.Step{Verb: admission.Create, Object: i, Apply: h.apply}
		if hasHelmPolicy(hook, beforeCreation) {
			step.Verb = admission.Recreate
		} else if h.apply == admission.ServerSide {
			step.Verb = admission.Patch
		}
		if event == "test" && h.Head.spec("test", "ignoreFailures") == true {
			step.Doubt = "the release ignores its tests' failures"
		}
		h.ran[i] = true
		h.stage(admission.Stage{
			Name: event + " hook " + hook.Ref(), Steps: []admission.Step{step},
			Waits: hook.Is("batch", "Job") || hook.Is("", "Pod"),
			Cure:  fmt.Sprintf("make it a %s hook with a weight below %d", event, weightOf(hook)),
		})
		if hasHelmPolicy(hook, onSuccess) {
			cleanUp.Steps = append(cleanUp.Steps, admission.Step{Verb: admission.Delete, Object: i})
		}
	}
	h.stage(cleanUp)
}

// hookKinds asks for the custom kinds of the hooks that will run. Flux learns which kinds there are only once
// in an action, unless persistentClient is off and it waits as Helm 3 did.
func (h *helmAction) hookKinds() []admission.Step {
	if h.setting("disableHooks") == true || h.Head.spec("persistentClient") == false && h.await() != admission.KStatus {
		return nil
	}
	var steps []admission.Step
	for _, i := range h.hooks {
		runs := slices.ContainsFunc(listed(h.Head.Objects[i], manifest.HelmHookAnnotation), func(event string) bool {
			return strings.HasSuffix(event, "-"+string(h.action))
		})
		if runs && !h.keys[i].IsBuiltIn() {
			steps = append(steps, admission.Step{Verb: admission.Resolve, Object: i})
		}
	}
	return steps
}

func (h *helmAction) tryOtherHooks() {
	stage := admission.Stage{Name: "other hooks"}
	for _, i := range h.hooks {
		if !h.ran[i] {
			stage.Steps = append(stage.Steps, admission.Step{
				Verb: admission.Try, Object: i, Apply: h.apply, Doubt: "this " + string(h.action) + " does not run the hook",
				Withheld: h.setting("disableHooks") != true && h.isNew(i),
			})
		}
	}
	h.stage(stage)
}

func isHelmHook(object manifest.Object) bool {
	return annotation(object, manifest.HelmHookAnnotation) != ""
}

// hasHelmPolicy reports whether Helm deletes a hook at some time. It never deletes a CRD.
func hasHelmPolicy(hook manifest.Object, policy string) bool {
	policies := listed(hook, helmDeletePolicy)
	return admission.KindOf(hook) != admission.DefinitionKind &&
		(slices.Contains(policies, policy) || len(policies) == 0 && policy == beforeCreation)
}
