package store

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// rewrites are the parts of migrations, by version, that change what is inside resources. Each keeps
// their meaning, so versions and generations stay, and so do the requests that wait on them.
var rewrites = map[int]func(resource.Object){
	8: spellOutVerbs,
	9: sayEveryRef,
}

func spellOutVerbs(object resource.Object) {
	switch object := object.(type) {
	case *resource.Role:
		for i, rule := range object.Spec.Rules {
			object.Spec.Rules[i].Verbs = plainVerbs(rule.Verbs)
		}
	case *resource.ApprovalPolicy:
		object.Spec.Verbs = plainVerbs(object.Spec.Verbs)
	}
}

func plainVerbs(words []string) (verbs []string) {
	meanings := map[string]string{
		"patch": "update", "watch": "list", "act-as": "impersonate", "actas": "impersonate", "reject": "approve",
	}
	for _, word := range words {
		word = strings.ToLower(word)
		if verb := cmp.Or(meanings[word], word); !slices.Contains(verbs, verb) {
			verbs = append(verbs, verb)
		}
	}
	return verbs
}

// sayEveryRef has a subject that selects every workflow of a repository say so.
func sayEveryRef(object resource.Object) {
	lists := [][]resource.SubjectRef{resource.SubjectsOf(object)}
	if approval, is := object.(*resource.Approval); is {
		// Its subjects are a copy, while each quorum shares its own.
		for _, quorum := range approval.Quorums() {
			lists = append(lists, quorum.Approvers)
		}
	}
	for _, subjects := range lists {
		for i, subject := range subjects {
			if subject.Kind == resource.SubjectGitHubActions && subject.Ref == "" && subject.Environment == "" {
				subjects[i].Ref = resource.Wildcard
			}
		}
	}
}

// rewriteAccess changes the resources that say who may do what, both stored and staged, and indexes them again.
func rewriteAccess(ctx context.Context, tx *Tx, change func(resource.Object)) error {
	stored := ResourcesIn(tx)
	kinds := []string{resource.KindRole, resource.KindRoleBinding, resource.KindApprovalPolicy, resource.KindApproval}
	for _, kind := range kinds {
		objects, err := resource.ListAll(ctx, stored, resource.Query{Kind: kind})
		if err != nil {
			return err
		}
		for _, object := range objects {
			before := resource.Encode(object)
			change(object)
			if approval, is := object.(*resource.Approval); is && slices.Contains(kinds, approval.Spec.Target.Kind) {
				staged, err := approval.Staged()
				if err != nil {
					return fmt.Errorf("%s: %w", resource.RefOf(approval), err)
				}
				change(staged)
				approval.Spec.Object = resource.Encode(staged)
			}
			if bytes.Equal(before, resource.Encode(object)) {
				err = stored.index(ctx, resource.RefOf(object), resource.IndexTermsOf(object), false)
			} else {
				version, _ := strconv.ParseInt(object.Head().Metadata.ResourceVersion, 10, 64) // List wrote it.
				err = stored.Put(ctx, object, version)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
