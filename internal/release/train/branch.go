package train

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// projectsOnBranch lists the projects, of every namespace and mode, that name a project's branch.
// A branch has one set of rules, so the holds and the requirements of each bind them all.
func projectsOnBranch(
	ctx context.Context, reader resource.Reader, spec resource.ProjectSpec,
) ([]*resource.Project, error) {
	ofRepository := resource.Query{Terms: []string{resource.OfRepository(spec.Repository)}}
	projects, err := resource.List[resource.Project](ctx, reader, ofRepository)
	return slices.DeleteFunc(projects, func(p *resource.Project) bool { return p.Spec.Branch != spec.Branch }), err
}

// nameFrom names a resource to someone in a namespace.
func nameFrom(namespace string, ref resource.Ref) string {
	if ref.Namespace != namespace {
		return ref.Namespace + "/" + ref.Name
	}
	return ref.Name
}

// activeRunOn names the run that has a project's branch, which may be another project's.
func activeRunOn(ctx context.Context, reader resource.Reader, project *resource.Project) (string, error) {
	onBranch := resource.Query{Terms: []string{resource.Releasing(project.Spec.Repository, project.Spec.Branch)}}
	runs, err := resource.List[resource.ReleaseRun](ctx, reader, onBranch)
	if len(runs) == 0 {
		return "", err
	}
	return nameFrom(project.Metadata.Namespace, resource.RefOf(runs[0])), nil
}

// lastLanded lists the changes of each project's last release.
func lastLanded(ctx context.Context, reader resource.Reader, projects []*resource.Project) ([]resource.Change, error) {
	var landed []resource.Change
	for _, project := range projects {
		if project.Status.LastRun == "" {
			continue
		}
		run, err := resource.Find[resource.ReleaseRun](ctx, reader, project.Metadata.Namespace, project.Status.LastRun)
		if err != nil {
			return nil, err
		}
		if run != nil && run.Status.IsTrue(resource.Landed) {
			landed = append(landed, run.Status.Changes...)
		}
	}
	return landed, nil
}

// noApprovalBypassed ends a run of one project if the runs of another on its branch must be
// approved under a policy that would not hold this one.
func noApprovalBypassed(
	ctx context.Context, reader resource.Reader, project *resource.Project, onBranch []*resource.Project,
) error {
	for _, other := range onBranch {
		if resource.RefOf(other) == resource.RefOf(project) || other.Spec.Mode != resource.ModeReleaseGated {
			continue
		}
		governing := resource.Query{Terms: []string{resource.Governs(other.Metadata.Namespace)}}
		policies, err := resource.List[resource.ApprovalPolicy](ctx, reader, governing)
		if err != nil {
			return err
		}
		everywhere := resource.Query{Terms: []string{resource.Governs(resource.Wildcard)}}
		more, err := resource.List[resource.ApprovalPolicy](ctx, reader, everywhere)
		if err != nil {
			return err
		}
		for _, policy := range slices.Concat(policies, more) {
			if policy.Holds(toRelease(resource.RefOf(other))) && !policy.Holds(toRelease(resource.RefOf(project))) {
				const bypass = "releases of %s need approval under ApprovalPolicy %s, which does not cover this project; " +
					"release through project %s, or have the policy cover both"
				here := project.Metadata.Namespace
				policyName, otherName := nameFrom(here, resource.RefOf(policy)), nameFrom(here, resource.RefOf(other))
				return endf(ApprovalBypassed, bypass, project.Spec.Branch, policyName, otherName)
			}
		}
	}
	return nil
}

// toRelease is the permission to start a project's runs.
func toRelease(project resource.Ref) resource.Permission {
	project.Kind = resource.KindReleaseRun
	return project.Do(resource.VerbCreate)
}
