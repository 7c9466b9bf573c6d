package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

const workflowsDir = ".github/workflows/"

// WorkflowRun is one run of a GitHub Actions workflow, with a check suite of its own.
type WorkflowRun struct {
	// File is below .github/workflows. Event is pull_request if empty.
	File, Event string
	// Required says that a ruleset started it, from another repository's file.
	Required bool

	repo               *Repo
	id                 int64
	commit, conclusion string
}

type workflows struct {
	runs   []*WorkflowRun
	onPush []pushTrigger
}

type pushTrigger struct {
	branches, paths string
	start           func(commit string) *WorkflowRun
}

// StartWorkflow begins a run on a commit.
func (r *Repo) StartWorkflow(commit string, run WorkflowRun) *WorkflowRun {
	defer r.server.lock()()
	return r.startWorkflow(commit, run)
}

func (r *Repo) startWorkflow(commit string, run WorkflowRun) *WorkflowRun {
	run.repo, run.id, run.commit = r, r.server.nextID(), commit
	state := stateOf[workflows](r)
	state.runs = append(state.runs, &run)
	return &run
}

// Job reports a try of one of the run's jobs, and makes its conclusion the run's. With none it is in progress.
func (w *WorkflowRun) Job(name, conclusion string) *WorkflowRun {
	defer w.repo.server.lock()()
	return w.job(name, conclusion)
}

func (w *WorkflowRun) job(name, conclusion string) *WorkflowRun {
	w.conclusion = conclusion
	w.repo.addCheckRun(&CheckRun{
		AppID: CIAppID, Name: name, HeadSHA: w.commit, Status: "in_progress", Conclusion: conclusion, suite: w.id,
	})
	return w
}

// PassOnPush adds a workflow whose one job passes. It runs on a push to a branch with one prefix
// that changes a path with another.
func (r *Repo) PassOnPush(job, branches, paths string) {
	defer r.server.lock()()
	start := func(commit string) *WorkflowRun {
		return r.startWorkflow(commit, WorkflowRun{File: job + ".yml", Event: "push"}).job(job, "success")
	}
	state := stateOf[workflows](r)
	state.onPush = append(state.onPush, pushTrigger{branches, paths, start})
}

func triggerWorkflows(r *Repo, ref, before, after string) {
	triggers := stateOf[workflows](r).onPush
	if len(triggers) == 0 || after == "" || strings.Contains(r.commit(after).Message, "[skip ci]") {
		return
	}
	if before == "" {
		// A new branch is compared with what lies below the commits that it brings, which may be none.
		if parents := r.commit(after).ParentHashes; len(parents) > 0 {
			before = parents[0].String()
		}
		for other, tip := range r.refs {
			if other != ref && tip == after {
				before = after
			}
		}
	}
	for _, trigger := range triggers {
		filtered := func(name string) bool { return strings.HasPrefix(name, trigger.paths) }
		onBranch := strings.HasPrefix(ref, "refs/heads/"+trigger.branches)
		if onBranch && (trigger.paths == "" || slices.ContainsFunc(r.changedPaths(before, after), filtered)) {
			trigger.start(after)
		}
	}
}

// refuseNewWorkflow keeps a token without workflows: write from committing a workflow file that no branch has.
func refuseNewWorkflow(r *request, files fileSet) (refusal reply, refused bool) {
	for name, entry := range files {
		if !strings.HasPrefix(name, workflowsDir) || r.token.may("workflows:write") {
			continue
		}
		known := false
		for ref, tip := range r.repo.refs {
			known = known || strings.HasPrefix(ref, "refs/heads/") && r.repo.filesAt(tip)[name].Hash == entry.Hash
		}
		if !known {
			const message = "refusing to allow a GitHub App to create or update workflow `%s` without `workflows` permission"
			return refuse(http.StatusForbidden, fmt.Sprintf(message, name)), true
		}
	}
	return reply{}, false
}

func init() {
	extend(func(s *Server) {
		s.onRefMoved(triggerWorkflows)
		s.route("GET /repos/{owner}/{repo}/actions/runs", "actions:read", func(r *request) reply {
			var runs []*WorkflowRun
			for _, run := range slices.Backward(stateOf[workflows](r.repo).runs) {
				if cmp.Or(r.query("head_sha"), run.commit) == run.commit {
					runs = append(runs, run)
				}
			}
			return pagedIn(r, "workflow_runs", runs, (*WorkflowRun).json)
		})
	})
}

func (w *WorkflowRun) json() object {
	r, status, kind := w.repo, "completed", "workflows"
	if w.conclusion == "" {
		status = "in_progress"
	}
	if w.Required {
		kind = "required_workflows"
	}
	address, workflow := r.apiURL("actions/runs/%d", w.id), userID(kind+w.File)
	return addURLs(object{
		"id": w.id, "node_id": nodeID("WFR", w.id), "check_suite_id": w.id, "run_number": w.id, "url": address,
		"workflow_id": workflow, "workflow_url": r.apiURL("actions/%s/%d", kind, workflow), "path": workflowsDir + w.File,
		"display_title": w.File, "event": cmp.Or(w.Event, "pull_request"), "status": status,
		"conclusion": orNull(w.conclusion), "head_sha": w.commit, "head_branch": nil, "head_commit": nil,
		"repository": r.json(), "head_repository": r.json(), "pull_requests": []object{},
		"created_at": epoch, "updated_at": epoch,
	}, address, "html jobs logs check_suite cancel rerun artifacts")
}
