package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
)

// BranchRules is what rulesets and classic protection ask of a branch.
type BranchRules struct {
	// Checks maps each required check to the Apps that must report it. With none, anyone may.
	Checks     map[string][]int64
	MergeQueue bool
	// Others has every rule of every ruleset, whatever its type, and those of classic protection in the same form.
	Others []Rule
}

// Rule is one rule of a ruleset.
type Rule struct {
	// Type is as the REST API names it, such as "pull_request".
	Type string
	RuleParameters
	// Unknown names the parameters that are switched on and that RuleParameters lacks.
	Unknown []string
}

// RuleParameters has the parameters of all types of rule.
type RuleParameters struct {
	Approvals        int                 `json:"required_approving_review_count"`
	DismissStale     bool                `json:"dismiss_stale_reviews_on_push"`
	CodeOwners       bool                `json:"require_code_owner_review"`
	LastPushApproval bool                `json:"require_last_push_approval"`
	ExtraForCopilot  bool                `json:"require_extra_approval_for_unattributed_changes"`
	ResolvedThreads  bool                `json:"required_review_thread_resolution"`
	Reviewers        []RequiredReviewers `json:"required_reviewers"`
	MergeMethods     []string            `json:"allowed_merge_methods"`

	Checks []struct {
		Context string
		App     int64 `json:"integration_id"`
	} `json:"required_status_checks"`
	Workflows    []struct{ Path string } `json:"workflows"`
	Scanners     []Scanner               `json:"code_scanning_tools"`
	Environments []string                `json:"required_deployment_environments"`

	// Operator is starts_with, ends_with, contains or regex.
	Operator string `json:"operator"`
	Pattern  string `json:"pattern"`
	Negate   bool   `json:"negate"`

	RestrictedPaths      []string `json:"restricted_file_paths"`
	RestrictedExtensions []string `json:"restricted_file_extensions"`
	MaxPathLength        int      `json:"max_file_path_length"`
	MaxMegabytes         int64    `json:"max_file_size"`
}

// RequiredReviewers asks for a team's approval of changes to some files.
type RequiredReviewers struct {
	Patterns  []string           `json:"file_patterns"`
	Approvals int                `json:"minimum_approvals"`
	Team      struct{ ID int64 } `json:"reviewer"`
}

// Scanner is a code scanning tool, and the alerts of its that block a merge.
type Scanner struct {
	Tool              string
	Threshold         string `json:"alerts_threshold"`
	SecurityThreshold string `json:"security_alerts_threshold"`
}

// harmlessParameters ask nothing of a commit that is tested on top of the branch as it is.
var harmlessParameters = []string{
	"name", "do_not_enforce_on_create", "strict_required_status_checks_policy", "dismissal_restriction",
	"automatic_copilot_code_review_enabled",
}

// UnmarshalJSON notes the parameters that it does not know.
func (r *Rule) UnmarshalJSON(data []byte) error {
	var known struct {
		Type       string
		Parameters RuleParameters
	}
	var all struct{ Parameters map[string]any }
	if err := errors.Join(json.Unmarshal(data, &known), json.Unmarshal(data, &all)); err != nil {
		return err
	}
	for field := range reflect.TypeFor[RuleParameters]().Fields() {
		delete(all.Parameters, field.Tag.Get("json"))
	}
	maps.DeleteFunc(all.Parameters, func(name string, value any) bool {
		switchedOff := slices.Contains([]string{"<nil>", "false", "0", "", "[]", "map[]"}, fmt.Sprint(value))
		return switchedOff || slices.Contains(harmlessParameters, name)
	})
	*r = Rule{Type: known.Type, RuleParameters: known.Parameters, Unknown: slices.Sorted(maps.Keys(all.Parameters))}
	return nil
}

// requireCheck takes an App of zero or less for any.
func (r *BranchRules) requireCheck(name string, app int64) {
	apps := r.Checks[name]
	if app > 0 && !slices.Contains(apps, app) {
		apps = append(apps, app)
	}
	r.Checks[name] = apps
}

// addRulesets asks by REST, which unlike GraphQL gives the rules and parameters that we did not ask for.
func (s *Session) addRulesets(ctx context.Context, branch string, into *BranchRules) error {
	rules, err := list[Rule](ctx, s.client, s.path("rules/branches/%s", escapePath(branch)))
	if Status(err) == http.StatusForbidden && mentions(err.Error(), "upgrade to github") {
		// A private repository on the free plan cannot have any.
		return nil
	}
	for _, rule := range rules {
		into.MergeQueue = into.MergeQueue || rule.Type == "merge_queue"
		for _, check := range rule.Checks {
			into.requireCheck(check.Context, check.App)
		}
	}
	into.Others = rules
	return err
}

// classicRules is the part of classic protection that neither the branch nor a review decision shows.
type classicRules struct{ RequiresConversationResolution, RequiresLinearHistory, RequiresSignatures bool }

func (c classicRules) asRules() (rules []Rule) {
	if c.RequiresConversationResolution {
		rules = append(rules, Rule{Type: "pull_request", RuleParameters: RuleParameters{ResolvedThreads: true}})
	}
	if c.RequiresLinearHistory {
		rules = append(rules, Rule{Type: "required_linear_history"})
	}
	if c.RequiresSignatures {
		rules = append(rules, Rule{Type: "required_signatures"})
	}
	return rules
}

// protectedBranch reads classic protection's checks, which GraphQL shows in full only to administrators.
func (s *Session) protectedBranch(ctx context.Context, branch string) (OpenChanges, error) {
	var reply struct {
		Name       string
		Commit     struct{ SHA string }
		Protection struct {
			Required struct {
				Enforcement string `json:"enforcement_level"`
				Checks      []struct {
					Context string
					App     int64 `json:"app_id"`
				}
			} `json:"required_status_checks"`
		}
	}
	switch err := s.get(ctx, s.path("branches/%s", escapePath(branch)), &reply); {
	case err != nil:
		return OpenChanges{}, err
	case reply.Commit.SHA == "":
		return OpenChanges{}, incomplete("head commit")
	case reply.Name != branch:
		return OpenChanges{}, &Error{Status: http.StatusNotFound, Message: "the branch was renamed to " + reply.Name}
	}
	open := OpenChanges{Head: reply.Commit.SHA, Rules: BranchRules{Checks: map[string][]int64{}}}
	if required := reply.Protection.Required; required.Enforcement != "off" {
		for _, check := range required.Checks {
			open.Rules.requireCheck(check.Context, check.App)
		}
	}
	return open, nil
}
