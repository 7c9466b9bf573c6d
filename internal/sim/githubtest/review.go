package githubtest

import (
	"slices"
	"strings"
)

// The states of a review.
const (
	Approved         = "APPROVED"
	ChangesRequested = "CHANGES_REQUESTED"
	Dismissed        = "DISMISSED"
)

// mergeState is what a pull request has besides its commits.
type mergeState struct {
	// reviews maps a login to its latest review.
	reviews map[string]review
	// threads says of each conversation whether it is resolved.
	threads         []bool
	unknown, locked bool
}

type review struct{ login, state, commit string }

func (r review) node() object {
	return object{"state": r.state, "author": object{"login": r.login}, "commit": object{"oid": r.commit}}
}

type mergeStates struct{ byPull map[*Pull]*mergeState }

func (p *Pull) mergeState() *mergeState {
	all := stateOf[mergeStates](p.repo)
	if all.byPull == nil {
		all.byPull = map[*Pull]*mergeState{}
	}
	if all.byPull[p] == nil {
		all.byPull[p] = &mergeState{reviews: map[string]review{}}
	}
	return all.byPull[p]
}

// Review has a user review the pull request. It counts only if they may write.
func (p *Pull) Review(login, state string) {
	defer p.repo.server.lock()()
	p.mergeState().reviews[strings.ToLower(login)] = review{login, state, p.head}
	review := object{
		"id": p.repo.server.nextID(), "state": strings.ToLower(state), "user": p.repo.server.userJSON(login),
		"commit_id": p.head,
	}
	p.repo.emit("pull_request_review", login, object{"action": "submitted", "review": review, "pull_request": p.json()})
}

// SetThreads gives the pull request review conversations, each resolved or not. We hear no event of it.
func (p *Pull) SetThreads(resolved ...bool) {
	defer p.repo.server.lock()()
	p.mergeState().threads = resolved
}

// Lock locks the conversation, so that the App cannot comment.
func (p *Pull) Lock() {
	defer p.repo.server.lock()()
	p.mergeState().locked = true
}

// SetMergeableUnknown has GitHub be still at work on whether the pull request can merge. No event
// tells when it is done.
func (p *Pull) SetMergeableUnknown(unknown bool) {
	defer p.repo.server.lock()()
	p.mergeState().unknown = unknown
}

func (p *Pull) mergeable() string {
	if p.mergeState().unknown {
		return "UNKNOWN"
	}
	if _, clean := p.repo.mergeFiles(p.repo.resolve(p.base), p.head); !clean {
		return "CONFLICTING"
	}
	return "MERGEABLE"
}

func (p *Pull) opinions(writersOnly bool) (opinions []review) {
	for login, review := range p.mergeState().reviews {
		role := p.repo.roles[login]
		if review.state != Dismissed && (!writersOnly || role == "admin" || role == "maintain" || role == "write") {
			opinions = append(opinions, review)
		}
	}
	return opinions
}

// reviewDecision is null unless classic protection asks for reviews, as it often is on GitHub under a ruleset.
func (p *Pull) reviewDecision() any {
	protection, opinions := p.repo.protection(p.base), p.opinions(true)
	switch {
	case !protection.Classic || protection.Approvals == 0:
		return nil
	case slices.ContainsFunc(opinions, func(r review) bool { return r.state == ChangesRequested }):
		return ChangesRequested
	case len(opinions) < protection.Approvals:
		return "REVIEW_REQUIRED"
	}
	return Approved
}
