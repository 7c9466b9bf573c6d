package deployer

import (
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

const (
	noSync     = "nothing is out of sync, so Argo CD does not send it until something is"
	onlyByHand = "it is deleted only if someone chooses to prune"
)

func hasOption(object manifest.Object, option string) bool {
	return slices.Contains(listed(object, manifest.ArgoOptionsAnnotation), option)
}

// option reports whether an Application has a sync option.
func (r Release) option(option string) bool {
	return slices.Contains(manifest.Strings(r.Declaration, "spec", "syncPolicy", "syncOptions"), option)
}

func (r Release) appliesServerSide(object manifest.Object) bool {
	return (r.option("ServerSideApply=true") || hasOption(object, "ServerSideApply=true")) &&
		!hasOption(object, "ServerSideApply=false")
}

func (r Release) isAutomated() bool {
	return r.spec("syncPolicy", "automated") != nil && r.spec("syncPolicy", "automated", "enabled") != false
}

// deletesHook reports whether a hook has a delete policy, given by Argo CD's name and by Helm's.
func deletesHook(hook manifest.Object, policy, helmPolicy string) bool {
	policies := append(listed(hook, "argocd.argoproj.io/hook-delete-policy"), listed(hook, helmDeletePolicy)...)
	if len(policies) == 0 {
		return helmPolicy == beforeCreation
	}
	return slices.Contains(policies, policy) || slices.Contains(policies, helmPolicy)
}

func argoLeaves(_ Release, object manifest.Object) bool {
	return !isArgoHook(object) ||
		phasesOf(object)[0] != outOfSync && !deletesHook(object, "HookSucceeded", onSuccess) && !expires(object)
}

// syncApplication follows Argo CD: a dry run, then each wave of each phase, and then the hooks' clean-up.
func syncApplication(p *planner) {
	head := p.Head
	if head.Declaration == nil || head.option("CreateNamespace=true") {
		p.Namespaces = append(p.Namespaces, head.Namespace)
	}
	p.opposeProject()
	p.opposeSharing()
	prunes := p.argoPrunes()
	sent, differs := p.respectIgnored()
	isSure := func(t task) bool { return t.step.Doubt == "" }
	runs := !head.isAutomated() || p.Base == nil || differs || slices.ContainsFunc(prunes, isSure)
	var tasks []task
	var namespace, aside, cleanUp []admission.Step
	for i, object := range head.Objects {
		step := p.argoStep(i, runs)
		step.Sent = sent[i]
		switch phases := phasesOf(object); {
		case head.IsIncidental(object):
			if step.Doubt, step.OnlyIfChanged = "", true; head.MakesNamespace {
				step.Verb = admission.Ensure
			}
			namespace = append(namespace, step)
		case phases[0] == outOfSync:
			step.Verb, step.Doubt = admission.Try, "Argo CD does not run this hook in a sync that succeeds"
			step.Withheld = p.warnOfUnknownHook(i) && p.isNew(i)
			aside = append(aside, step)
		default:
			for _, at := range phases {
				tasks = append(tasks, task{moment{at, waveOf(object)}, step, object})
			}
			if isArgoHook(object) && deletesHook(object, "HookSucceeded", onSuccess) && runs {
				cleanUp = append(cleanUp, admission.Step{Verb: admission.Delete, Object: i})
			}
		}
	}
	p.argoComparison(tasks)
	p.stage(admission.Stage{Name: "namespace", Steps: namespace})
	p.argoDryRun(tasks)
	p.argoWaves(tasks, prunes)
	if len(cleanUp) > 0 {
		// If nothing waits for the last wave, the clean-up comes before its pods start.
		last := &p.Stages[len(p.Stages)-1]
		last.Waits = last.Steps[0].Await != ""
	}
	p.stage(admission.Stage{Name: "hook clean-up", Steps: cleanUp})
	p.stage(admission.Stage{Name: "other hooks", Steps: aside})
}

func (p *planner) warnOfUnknownHook(i int) (isUnknown bool) {
	for _, event := range listed(p.Head.Objects[i], manifest.ArgoHookAnnotation) {
		if !slices.Contains([]string{"Skip", "SyncFail", "PreDelete", "PostDelete"}, event) {
			p.oppose(finding.Warn, "hook", i, "Argo CD knows no hook %q, and never sends the object; "+
				"write PreSync, Sync or PostSync", event)
			isUnknown = true
		}
	}
	return isUnknown
}

// argoStep says how an object is sent. Force counts only in an annotation, also of the deployed object.
func (p *planner) argoStep(i int, runs bool) admission.Step {
	head, object := p.Head, p.Head.Objects[i]
	annotated := func(option string) bool { return hasOption(object, option) || hasOption(p.deployed[p.keys[i]], option) }
	step := admission.Step{Verb: admission.Patch, Object: i, OnlyIfChanged: true}
	deployed, isDeployed := p.deployed[p.keys[i]]
	step.Adopts = p.adopts(i) || isDeployed && p.Base.appliesServerSide(deployed) != head.appliesServerSide(object)
	switch {
	case head.option("Replace=true") || annotated("Replace=true"):
		step.Verb, step.OnlyIfChanged = admission.Replace, false
		isSpared := object.Is("", "Namespace") || admission.KindOf(object) == admission.DefinitionKind
		if annotated("Force=true") && !isSpared {
			step.Verb = admission.Recreate
		}
	case head.appliesServerSide(object):
		step.Apply, step.OnlyIfChanged = admission.ServerSide, false
		if annotated("Force=true") && runs {
			p.oppose(finding.Deny, "force", i, "Force=true cannot be used with server-side apply, and counts while "+
				"the deployed object has it too; add Replace=true, or ServerSideApply=false")
		}
	default:
		if head.Declaration != nil || hasOption(object, "ServerSideApply=false") {
			step.Apply = admission.ClientSide
		}
		// `kubectl auth reconcile` comes first, and makes a binding anew for another role.
		isRBAC := object.Group() == admission.RoleKind.Group
		step.Force, step.ReadsNamespace = annotated("Force=true") || isRBAC, isRBAC
	}
	switch {
	case !isArgoHook(object):
		step.OnlyIfChanged = step.OnlyIfChanged || !runs || head.option("ApplyOutOfSyncOnly=true")
		step.Force = step.Force || p.hasExpired(i)
	case deletesHook(object, "BeforeHookCreation", beforeCreation):
		step.Verb, step.OnlyIfChanged = admission.Recreate, false
		if kind := p.keys[i].GroupKind; kind == admission.NamespaceKind || kind == admission.DefinitionKind {
			p.oppose(finding.Warn, "hook", i, "it is a hook, which each sync deletes first, along with all of its "+
				"objects; make it an ordinary object of an earlier wave")
		}
	case deletesHook(object, "HookFailed", "hook-failed"):
		// A refused update is a failure, so the retry finds it deleted.
		step.Force = true
	}
	if step.Verb == admission.Patch && !isArgoHook(object) && p.keys[i].Name == "" && head.Declaration != nil {
		p.oppose(finding.Deny, "name", i, "Argo CD cannot apply an object that has only a generateName; "+
			"name it, make it a hook, or give it the sync option Replace=true")
	}
	if !runs && (isArgoHook(object) || p.isChanged(i)) {
		step.Doubt = noSync
	}
	return step
}

// hasExpired reports whether a deployed Job is gone by the next merge. Argo CD does not try for long, so its
// time to live must be short, and nothing may have made it again.
func (p *planner) hasExpired(i int) bool {
	const hour = 3600
	job := p.deployed[p.keys[i]]
	seconds, _ := manifest.Field(job.Content, "spec", "ttlSecondsAfterFinished").(int64)
	return expires(job) && seconds < hour && p.Base.spec("syncPolicy", "automated", "selfHeal") != true
}

// argoComparison has Argo CD compare what is edited with the live objects. Server-side, that can fail.
func (p *planner) argoComparison(tasks []task) {
	options := listed(p.Head.declaration(), "argocd.argoproj.io/compare-options")
	stage := admission.Stage{Name: "comparison"}
	for _, t := range tasks {
		step := admission.Step{Object: t.step.Object, Sent: t.step.Sent, Apply: admission.ServerSide}
		switch {
		case isArgoHook(t.object) || !p.isChanged(step.Object) || p.hasExpired(step.Object):
			continue
		case slices.Contains(options, "ServerSideDiff=true"):
			step.Verb, step.Adopts = admission.DryRun, t.step.Adopts != (t.step.Apply != admission.ServerSide)
		case !p.keys[step.Object].IsBuiltIn() &&
			(p.Head.option("ServerSideApply=true") || hasOption(t.object, "ServerSideApply=true")):
			step.Verb = admission.Compare
		default:
			continue
		}
		stage.Steps = append(stage.Steps, step)
	}
	p.stage(stage)
}

// argoDryRun asks for each kind before anything is sent, unless the sync brings its CRD.
func (p *planner) argoDryRun(tasks []task) {
	const skip = "SkipDryRunOnMissingResource=true"
	defined := map[admission.GroupKind]bool{}
	for _, t := range tasks {
		if kinds := admission.DefinedBy(t.object); len(kinds) > 0 && t.object.Kind() == admission.DefinitionKind.Kind {
			defined[kinds[0]] = true
		}
	}
	stage := admission.Stage{Name: "dry run", Cure: "give this object a later wave and the sync option " + skip}
	for _, t := range tasks {
		kind := admission.KindOf(t.object)
		isSkipped := p.Head.Declaration == nil || p.Head.option(skip) || hasOption(t.object, skip)
		if !kind.IsBuiltIn() && !defined[kind] && !isSkipped {
			stage.Steps = append(stage.Steps, admission.Step{Verb: admission.Resolve, Object: t.step.Object})
		}
	}
	p.stage(stage)
}

func (p *planner) argoWaves(tasks, prunes []task) {
	last := 0
	for _, t := range slices.Concat(tasks, prunes) {
		if t.phase == inSync {
			last = max(last, t.wave)
		}
	}
	for _, t := range prunes {
		if p.Head.option("PruneLast=true") || hasOption(t.object, "PruneLast=true") {
			t.wave = last + 1
		}
		tasks = append(tasks, t)
	}
	sortTasks(tasks, p.Head.Namespace)
	endsWithHook := slices.ContainsFunc(tasks, func(t task) bool {
		return t.moment == tasks[len(tasks)-1].moment && isArgoHook(t.object)
	})
	for i, t := range tasks {
		if i == 0 || t.moment != tasks[i-1].moment {
			p.stage(admission.Stage{Name: t.String(), Retries: true, Waits: true, Cure: t.cure()})
		}
		// The last wave ends the sync at once, unless it has a hook.
		if t.moment != tasks[len(tasks)-1].moment || endsWithHook {
			t.step.Await = admission.ArgoHealth
		}
		wave := &p.Stages[len(p.Stages)-1]
		wave.Steps = append(wave.Steps, t.step)
	}
}

// opposeSharing refuses, where the Application asks for that, an object that another one has.
func (p *planner) opposeSharing() {
	if !p.Head.option("FailOnSharedResource=true") {
		return
	}
	for i, object := range p.Head.Objects {
		if owner := p.ownerOf(i); owner != "" && isTracked(object) && !p.Head.IsIncidental(object) {
			p.oppose(finding.Deny, "shared", i, "%s belongs to %s, and FailOnSharedResource stops the sync; "+
				"keep it in one Application", object.Ref(), owner)
		}
	}
}
