package deployer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/text/glob"
)

// Project returns the name of an Application's project.
func (s Settings) Project() string {
	return cmp.Or(manifest.String(s.Declaration, "spec", "project"), "default")
}

// project is an AppProject, as one Application meets it.
type project struct {
	name string
	spec map[string]any
	Argo
}

// opposeProject applies the limits of the Application's project, and finds the account that it syncs as.
// Of several versions of a project, any that permits may be the cluster's.
func (p *planner) opposeProject() {
	name := p.Head.Project()
	if p.ProjectAbsent != "" {
		p.oppose(finding.Deny, "project", admission.NoObject,
			"%s the AppProject %s, without which Argo CD does not sync the Application", p.ProjectAbsent, name)
	}
	config := map[string]string{}
	maps.Copy(config, p.ArgoConfig)
	maps.Copy(config, p.Head.Argo.Config)
	// A global project adds to others by their labels, so a project alone does not say what it permits.
	if len(p.Projects) == 0 || config[admission.GlobalProjectsKey] != "" {
		return
	}
	why, isCertain := p.refusal(func(pr project) string { return pr.refusesApplication(*p.Head) })
	if isCertain {
		p.oppose(finding.Deny, "project", admission.NoObject, "%s", why)
		return
	}
	isDoubted := why != ""
	if isDoubted {
		p.oppose(finding.Undecided, "project", admission.NoObject, unlessPreset, why)
	}
	for i, object := range p.Head.Objects {
		_, exists := p.deployed[p.keys[i]]
		isTask := phasesOf(object)[0] != outOfSync || slices.Contains(listed(object, manifest.ArgoHookAnnotation), "SyncFail")
		if !isTask || i == 0 && p.Head.MakesNamespace && exists {
			continue
		}
		for _, scope := range []Scope{Namespaced, ClusterWide} {
			namespace := cmp.Or(object.Namespace(), p.Head.Namespace)
			why, isCertain := p.refusal(func(pr project) string { return pr.refusesObject(object, scope, namespace) })
			if isCertain {
				p.oppose(finding.Deny, "project", i, "%s", why).Scope = scope
			} else if why != "" && !isDoubted {
				p.oppose(finding.Undecided, "project", i, unlessPreset, why).Scope = scope
			}
		}
	}
	if config[admission.ImpersonationKey] == "true" {
		enforced := config[admission.EnforcementKey] != "false"
		p.impersonate(project{name, manifest.Map(p.Projects[0], "spec"), p.Head.Argo}, enforced)
	}
}

const unlessPreset = "%s (unless the project keeps the * that Argo CD presets in a field which it leaves out)"

// refusal says why every version of the project refuses, and whether it does so even with Argo CD's presets.
func (p *planner) refusal(ask func(project) string) (why string, isCertain bool) {
	among := func(versions []map[string]any) (why string) {
		for _, content := range versions {
			if why = ask(project{p.Head.Project(), manifest.Map(content, "spec"), p.Head.Argo}); why == "" {
				break
			}
		}
		return why
	}
	if why = among(p.Projects); why == "" || len(p.PresetProjects) == 0 {
		return why, why != ""
	}
	even := among(p.PresetProjects)
	return cmp.Or(even, why), even != ""
}

func (p *planner) impersonate(pr project, enforced bool) {
	for _, entry := range manifest.Maps(pr.spec, "destinationServiceAccounts") {
		isServer := pr.Server == "" || glob.Match(manifest.String(entry, "server"), pr.Server)
		if !isServer || !glob.Match(manifest.String(entry, "namespace"), p.Head.Namespace) {
			continue
		}
		account := manifest.String(entry, "defaultServiceAccount")
		if !strings.Contains(account, ":") {
			account = cmp.Or(p.Head.Namespace, p.Head.declaration().Namespace(), "argocd") + ":" + account
		}
		p.User, p.Tenant = admission.User{Name: "system:serviceaccount:" + account}, true
		return
	}
	if enforced {
		p.oppose(finding.Deny, "project", admission.NoObject, "Argo CD impersonates, and project %s has no account "+
			"for namespace %s; add one to its destinationServiceAccounts", pr.name, p.Head.Namespace)
	}
}

func (pr project) refusesApplication(application Release) string {
	spec := manifest.Map(application.Declaration, "spec")
	sources := manifest.Maps(spec, "sources")
	if len(sources) == 0 {
		sources = []map[string]any{manifest.Map(spec, "source"), manifest.Map(spec, "sourceHydrator", "drySource")}
	}
	for _, source := range sources {
		if url := manifest.String(source, "repoURL"); url != "" && !pr.permitsSource(url) {
			return fmt.Sprintf("the repository %s is not permitted in project %s; add it to sourceRepos", url, pr.name)
		}
	}
	return cmp.Or(pr.refusesDestination(application.Namespace), pr.brokenWindow(application))
}

// brokenWindow says which of the Application's sync windows cannot be read, since Argo CD then never syncs it.
func (pr project) brokenWindow(application Release) string {
	for _, window := range manifest.Maps(pr.spec, "syncWindows") {
		names := func(field, text string) bool {
			return slices.ContainsFunc(manifest.Strings(window, field), func(p string) bool { return glob.Match(p, text) })
		}
		applies := names("applications", application.declaration().Name()) || names("namespaces", application.Namespace) ||
			names("clusters", cmp.Or(pr.Server, pr.ClusterName))
		fields := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)
		// The parser panics on a time zone with no space after it.
		_, scheduleErr := fields.Parse(manifest.String(window, "schedule") + " ")
		_, durationErr := time.ParseDuration(manifest.String(window, "duration"))
		if err := cmp.Or(scheduleErr, durationErr); err != nil && applies && window["andOperator"] != true {
			return fmt.Sprintf("a sync window of project %s cannot be read (%v); correct its schedule or duration", pr.name, err)
		}
	}
	return ""
}

func (pr project) refusesObject(object manifest.Object, scope Scope, namespace string) string {
	list := "clusterResource"
	if scope == Namespaced {
		list = "namespaceResource"
	}
	lists := func(field string) bool {
		return slices.ContainsFunc(manifest.Maps(pr.spec, field), func(entry map[string]any) bool {
			return glob.Match(manifest.String(entry, "group"), object.Group()) &&
				glob.Match(manifest.String(entry, "kind"), object.Kind()) &&
				glob.Match(cmp.Or(manifest.String(entry, "name"), "*"), object.Name())
		})
	}
	const format = "the kind %s is not permitted in project %s; %s"
	switch allowsAll := scope == Namespaced && pr.spec[list+"Whitelist"] == nil; {
	case lists(list + "Blacklist"):
		return fmt.Sprintf(format, object.Kind(), pr.name, "take it out of "+list+"Blacklist")
	case !allowsAll && !lists(list+"Whitelist"):
		return fmt.Sprintf(format, object.Kind(), pr.name, "add it to "+list+"Whitelist")
	case scope == Namespaced && namespace != "":
		return pr.refusesDestination(namespace)
	}
	return ""
}

// matches applies a pattern that may start with "!", and says whether it does.
func matches(pattern, text string, match func(pattern, text string) bool) (matched, negated bool) {
	pattern, negated = strings.CutPrefix(pattern, "!")
	return (pattern == "*" || match(pattern, text)) != negated, negated
}

func (pr project) permitsSource(url string) bool {
	permitted := false
	for _, pattern := range slices.Concat(manifest.Strings(pr.spec, "sourceRepos"), pr.ProjectRepositories) {
		matched, negated := matches(pattern, url, func(pattern, url string) bool {
			return glob.MatchPath(normalizedURL(pattern), normalizedURL(url))
		})
		if !matched && negated {
			return false
		}
		permitted = permitted || matched
	}
	return permitted
}

// normalizedURL is the form in which Argo CD compares repositories.
func normalizedURL(url string) string {
	url = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(url)), ".git")
	if strings.Contains(url, "@") && !strings.Contains(url, "://") {
		return strings.Replace(url, ":", "/", 1)
	}
	return strings.TrimPrefix(url, "ssh://")
}

func (pr project) refusesDestination(namespace string) string {
	// Of a cluster that only its name or its address is known of, the other may be anything.
	cluster := func(pattern, known string) (matched, refused bool) {
		if known == "" {
			return pattern != "", false
		}
		matched, negated := matches(pattern, known, glob.Match)
		return matched, negated && !matched
	}
	permitted := pr.ProjectCluster
	for _, entry := range manifest.Maps(pr.spec, "destinations") {
		isName, notName := cluster(manifest.String(entry, "name"), pr.ClusterName)
		isServer, notServer := cluster(manifest.String(entry, "server"), pr.Server)
		isNamespace, negated := matches(manifest.String(entry, "namespace"), namespace, glob.Match)
		if (isName || isServer) && isNamespace {
			permitted = true
		} else if notName || notServer && isNamespace || negated && !isNamespace && isServer {
			permitted = false
			break
		}
	}
	if permitted {
		return ""
	}
	return fmt.Sprintf("namespace %q on %s is not permitted in project %s; add it to destinations",
		namespace, cmp.Or(pr.Server, pr.ClusterName), pr.name)
}
