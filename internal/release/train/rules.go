package train

import (
	"context"
	"fmt"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
)

// ruleCheck says how a change breaks a rule, or nothing if it keeps it.
type ruleCheck func(in inspection, ctx context.Context, rule github.Rule) (string, error)

// inspection is one change, and where to ask about it.
type inspection struct {
	github.OpenChange
	session *github.Session
	// base is where the branch is.
	branch, base string
}

// ruleChecks has every type of rule that the train enforces. Since it bypasses them all, a branch with
// a type that is neither here nor in keptAnyway gets no release.
var ruleChecks = map[string][]ruleCheck{
	"pull_request": {
		inspection.lastPush, inspection.threads, inspection.codeOwners, inspection.teamReviews,
	},
	"required_status_checks":      nil, // These are among the required checks.
	"workflows":                   {inspection.workflows},
	"code_scanning":               {inspection.scanning},
	"required_deployments":        {inspection.deployments},
	"required_signatures":         {inspection.commits},
	"commit_message_pattern":      {inspection.commits},
	"commit_author_email_pattern": {inspection.commits},
	"committer_email_pattern":     {inspection.commits},
	"file_path_restriction":       {inspection.files},
	"file_extension_restriction":  {inspection.files},
	"max_file_path_length":        {inspection.files},
	"max_file_size":               {inspection.files},
}

// keptAnyway are the types of rule that ask nothing of a fast-forward. GitHub itself enforces "update",
// which only says who may bypass it.
var keptAnyway = []string{
	"creation", "deletion", "non_fast_forward", "update", "branch_name_pattern", "tag_name_pattern", "copilot_code_review",
}

// refusal is not nil if the branch has a rule under which the train can release nothing.
func (r requirements) refusal() *runEnd {
	branch := r.project.Branch
	if r.rules.MergeQueue {
		const queued = "branch %s has a merge queue, which the train cannot go through; use one or the other"
		return endf(MergeQueue, queued, branch)
	}
	for _, rule := range r.rules.Others {
		if why := whyUnsupported(rule); why != "" {
			const unsupported = "branch %s has the rule %s, %s; take the branch out of that rule, or merge by hand"
			return endf(UnsupportedRule, unsupported, branch, rule.Type, why)
		}
	}
	return nil
}

func whyUnsupported(rule github.Rule) string {
	allowsMerges := len(rule.MergeMethods) == 0 || slices.Contains(rule.MergeMethods, "merge")
	_, enforced := ruleChecks[rule.Type]
	switch {
	case slices.Contains(keptAnyway, rule.Type):
		return ""
	case rule.Type == "required_linear_history", !allowsMerges:
		return "which forbids the merge commits that the train makes"
	case !enforced:
		return "which the train cannot enforce"
	case len(rule.Unknown) > 0:
		return "with " + someOf(rule.Unknown, ", ") + ", which the train cannot enforce"
	}
	return ""
}

// inspect holds some changes to the rules that take further requests, and notes what it finds in brokenRules.
func (r requirements) inspect(
	ctx context.Context, session *github.Session, base string, changes []github.OpenChange,
) error {
	for _, change := range changes {
		in := inspection{OpenChange: change, session: session, branch: r.project.Branch, base: base}
		broken, err := in.brokenOf(ctx, r.rules.Others)
		if err != nil {
			return err
		}
		r.brokenRules[change.Number] = broken
	}
	return nil
}

// inspectGreen spares the requests for changes that something else holds back.
func (r requirements) inspectGreen(ctx context.Context, session *github.Session, open github.OpenChanges) error {
	green := slices.DeleteFunc(r.openChanges(open.Changes, nil), func(change github.OpenChange) bool {
		return r.problem(change) != ""
	})
	return r.inspect(ctx, session, open.Head, green)
}

func (in inspection) brokenOf(ctx context.Context, rules []github.Rule) (broken []string, err error) {
	for _, rule := range rules {
		for _, check := range ruleChecks[rule.Type] {
			problem, err := check(in, ctx, rule)
			switch {
			case github.Refused(err):
				problem = fmt.Sprintf("cannot be held to the rule %s: %v", rule.Type, err)
			case err != nil:
				return nil, err
			case problem != "":
				problem += " (rule " + rule.Type + ")"
			}
			if problem != "" && !slices.Contains(broken, problem) {
				broken = append(broken, problem)
			}
		}
	}
	return broken, nil
}
