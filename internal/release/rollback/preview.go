package rollback

import (
	"context"
	"fmt"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Preview is what a rollback would do.
type Preview struct {
	From, To *resource.Release
	// Spec is the request with both releases and the method filled in. A Rollback that has it does what
	// was shown, or is refused.
	Spec resource.RollbackSpec
	// How says in a sentence what will happen.
	How string
	// Pauses names the projects whose releases would pause.
	Pauses []string
	Taints []resource.TaintReport
}

// Preview gives the refusal that the subject's rollback would get, or else what it would do. It stores nothing.
func (s *Service) Preview(
	ctx context.Context, subject resource.Subject, source, namespace string, spec resource.RollbackSpec,
) (Preview, error) {
	resources := s.options.Apply
	rollback := &resource.Rollback{Header: resource.Named(namespace, ""), Spec: spec}
	result, err := resources.Apply(ctx, apply.Input{Subject: subject, Source: source, Object: rollback, DryRun: true})
	if err != nil {
		return Preview{}, err
	}
	rollback.Metadata.Namespace = result.Namespace
	from, to, err := choose(ctx, resources, rollback)
	if err != nil {
		return Preview{}, err
	}
	preview := Preview{From: from, To: to, Spec: spec}
	preview.Spec.From, preview.Spec.ToReleaseRef.Name = from.Metadata.Name, to.Metadata.Name
	if rollback.Status.Repository, err = repositoryOf(spec.RollbackMethod, to); err != nil {
		return Preview{}, err
	}
	if preview.Spec.Method, preview.How, err = s.explain(ctx, subject, rollback, to); err != nil {
		return Preview{}, err
	}
	projects, err := ledger.OfTarget[resource.Project](ctx, resources, result.Namespace, spec.ToReleaseRef.Target)
	if err != nil {
		return Preview{}, err
	}
	for _, project := range projects {
		preview.Pauses = append(preview.Pauses, project.Metadata.Name)
	}
	preview.Taints, err = ledger.Tainting{Bad: from, Good: to, By: subject}.Preview(ctx, resources)
	return preview, err
}

func (s *Service) explain(
	ctx context.Context, subject resource.Subject, rollback *resource.Rollback, to *resource.Release,
) (method, how string, err error) {
	if why := s.whyByHand(rollback); why != "" {
		const how = "signalbox deploys nothing, as %s: deploy %s yourself, and then activate it"
		return resource.MethodManual, fmt.Sprintf(how, why, to.Metadata.Name), nil
	}
	repository := rollback.Status.Repository
	if err := ledger.MayUse(ctx, s.options.Apply, subject, to, repository); err != nil {
		return "", "", err
	}
	if pull := rollback.Spec.PullRequest; pull != nil {
		const how = "a pull request in %s restores the pins in %s; nothing changes until it is merged"
		return resource.MethodPullRequest, fmt.Sprintf(how, repository, strings.Join(pull.Paths, ", ")), nil
	}
	revision, err := gitRevision(rollback.Spec.RollbackMethod, to)
	if err != nil {
		return "", "", err
	}
	environment, err := s.environmentOf(ctx, rollback, to)
	how = fmt.Sprintf("a GitHub deployment of %.12s in %s to %s starts at once", revision.ID, repository, environment)
	return resource.MethodDeployment, how, err
}

// whyByHand says why a rollback waits for someone to deploy its release, or "" if it acts on GitHub.
func (s *Service) whyByHand(rollback *resource.Rollback) string {
	switch {
	case rollback.Spec.Method == resource.MethodManual:
		return "its method is " + resource.MethodManual
	case s.options.GitHub == nil:
		return "this server has no GitHub credentials"
	case rollback.Status.Repository == "":
		return "it has no git revision to deploy"
	}
	return ""
}
