package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// CIAppID is the App that reports the check runs of AddCheckRun.
const CIAppID = 15368

const (
	maxOutputBytes = 65535
	maxAnnotations = 50
	maxTitle       = 255
)

// CheckRun is one run of a check on a commit.
type CheckRun struct {
	ID, AppID  int64  `json:"-"`
	Name       string `json:"name"`
	HeadSHA    string `json:"head_sha"`
	ExternalID string `json:"external_id"`
	DetailsURL string `json:"details_url"`
	Status     string `json:"status"`
	Conclusion string `json:"conclusion"`
	Output     Output `json:"output"`
	// Started and Completed are by the fake's own clock.
	Started, Completed time.Time `json:"-"`

	repo *Repo
	// suite is zero unless a workflow run has given it one of its own.
	suite int64
}

// Output is what a check run shows.
type Output struct {
	Title, Summary, Text string
	Annotations          []Annotation
}

// Annotation marks a line of a file.
type Annotation struct {
	Path, Title, Message string
	Line                 int    `json:"start_line"`
	Level                string `json:"annotation_level"`
}

type checkRuns struct {
	byID     map[int64]*CheckRun
	byCommit map[string][]*CheckRun
}

// checkRuns lists the runs on a commit, oldest first.
func (r *Repo) checkRuns(commit string) []*CheckRun { return stateOf[checkRuns](r).byCommit[commit] }

// CheckRuns lists the runs of one check on a commit, oldest first. An empty name means all checks.
func (r *Repo) CheckRuns(commit, name string) []CheckRun {
	defer r.server.lock()()
	var copies []CheckRun
	for _, run := range r.checkRuns(commit) {
		if name == "" || name == run.Name {
			copies = append(copies, *run)
		}
	}
	return copies
}

// AddCheckRun has another App report on a commit. With no conclusion, its run is in progress.
func (r *Repo) AddCheckRun(commit, name, conclusion string) {
	defer r.server.lock()()
	r.addCheckRun(&CheckRun{AppID: CIAppID, Name: name, HeadSHA: commit, Status: "in_progress", Conclusion: conclusion})
}

// Rerun presses a check run's "Re-run" button.
func (r *Repo) Rerun(id int64) {
	defer r.server.lock()()
	stateOf[checkRuns](r).byID[id].emit("rerequested", Maintainer)
}

// RerunAll presses "Re-run all checks" for the App on a commit.
func (r *Repo) RerunAll(commit string) {
	defer r.server.lock()()
	r.emit("check_suite", Maintainer, object{"action": "rerequested", "check_suite": r.suiteJSON(commit, AppID)})
}

func (r *Repo) addCheckRun(run *CheckRun) {
	state := stateOf[checkRuns](r)
	if state.byID == nil {
		state.byID, state.byCommit = map[int64]*CheckRun{}, map[string][]*CheckRun{}
	}
	run.ID, run.repo, run.Started = r.server.nextID(), r, time.Now()
	state.byID[run.ID], state.byCommit[run.HeadSHA] = run, append(state.byCommit[run.HeadSHA], run)
	run.emit("created", Bot)
	run.settle()
}

func (c *CheckRun) settle() {
	if c.Conclusion != "" {
		c.Status, c.Completed = "completed", time.Now()
		c.emit("completed", Bot)
	}
}

func (c *CheckRun) emit(action, sender string) {
	c.repo.emit("check_run", sender, object{"action": action, "check_run": c.json()})
}

// suiteJSON names no branch and no pull request for a fork's commit, as GitHub does not.
func (r *Repo) suiteJSON(commit string, app int64) object {
	pulls := []object{}
	suite := object{
		"id": userID(commit) + app, "head_sha": commit, "head_branch": nil, "app": r.server.appJSON(app, slugOf(app)),
	}
	for _, p := range r.pulls {
		if r.refs["refs/heads/"+p.branch] == commit && !p.fork && !p.closed {
			repo := object{"id": r.id, "name": r.Name, "url": r.webURL()}
			suite["head_branch"], pulls = p.branch, append(pulls, object{
				"id": p.id, "number": p.Number, "url": r.apiURL("pulls/%d", p.Number),
				"head": object{"ref": p.branch, "sha": commit, "repo": repo},
				"base": object{"ref": p.base, "sha": p.baseSHA, "repo": repo},
			})
		}
	}
	suite["pull_requests"] = pulls
	return suite
}

func (c *CheckRun) suiteID() int64 { return cmp.Or(c.suite, userID(c.HeadSHA)+c.AppID) }

func (c *CheckRun) json() object {
	address, suite := c.repo.apiURL("check-runs/%d", c.ID), c.repo.suiteJSON(c.HeadSHA, c.AppID)
	suite["id"] = c.suiteID()
	fields := object{
		"id": c.ID, "node_id": nodeID("CR", c.ID), "name": c.Name, "head_sha": c.HeadSHA, "external_id": c.ExternalID,
		"url": address, "html_url": fmt.Sprintf("%s/runs/%d", c.repo.webURL(), c.ID), "details_url": orNull(c.DetailsURL),
		"status": c.Status, "conclusion": orNull(c.Conclusion), "started_at": stamp(c.Started), "completed_at": nil,
		"check_suite": suite, "app": suite["app"], "pull_requests": suite["pull_requests"],
		"output": object{
			"title": orNull(c.Output.Title), "summary": orNull(c.Output.Summary), "text": orNull(c.Output.Text),
			"annotations_count": len(c.Output.Annotations), "annotations_url": address + "/annotations",
		},
	}
	if c.Conclusion != "" {
		fields["completed_at"] = stamp(c.Completed)
	}
	return fields
}

// problem says why GitHub would refuse the run as it has just been sent, if it would.
func (c *CheckRun) problem() string {
	output := c.Output
	switch {
	case c.Name == "" || c.repo.resolve(c.HeadSHA) != c.HeadSHA || c.HeadSHA == "":
		return "No commit found for SHA, or no name"
	case c.Status == "completed" && c.Conclusion == "":
		return "conclusion wasn't supplied"
	case len(output.Summary) > maxOutputBytes || len(output.Text) > maxOutputBytes:
		return "Only 65535 characters are allowed"
	case len(output.Annotations) > maxAnnotations:
		return "No more than 50 annotations are allowed"
	case slices.ContainsFunc(output.Annotations, func(a Annotation) bool {
		tooLong := len(a.Message) > maxOutputBytes || utf8.RuneCountInString(a.Title) > maxTitle
		return a.Path == "" || a.Message == "" || a.Line < 1 || tooLong
	}):
		return "An annotation is invalid"
	}
	return ""
}

func init() {
	extend(func(s *Server) {
		s.onRefMoved(func(r *Repo, ref, _, after string) {
			if branch, isBranch := strings.CutPrefix(ref, "refs/heads/"); isBranch && after != "" {
				suite := r.suiteJSON(after, AppID)
				suite["head_branch"] = branch
				r.emit("check_suite", Maintainer, object{"action": "requested", "check_suite": suite})
			}
		})
		s.route("POST /repos/{owner}/{repo}/check-runs", "checks:write", createCheckRun)
		s.route("PATCH /repos/{owner}/{repo}/check-runs/{check_run_id}", "checks:write", updateCheckRun)
		s.route("GET /repos/{owner}/{repo}/commits/{ref}/check-runs", "checks:read", listCheckRuns)
	})
}

func createCheckRun(r *request) reply {
	run := &CheckRun{AppID: AppID, Status: "queued", repo: r.repo}
	if !r.decode(run) || run.problem() != "" {
		return invalid("%s", cmp.Or(run.problem(), "Problems parsing JSON"))
	}
	r.repo.addCheckRun(run)
	return created(run.json())
}

func updateCheckRun(r *request) reply {
	run := stateOf[checkRuns](r.repo).byID[r.number("check_run_id")]
	if run == nil {
		return notFound()
	}
	if run.AppID != AppID {
		return refuse(http.StatusForbidden, "Resource not accessible by integration")
	}
	updated := *run
	updated.Output.Annotations = nil
	if !r.decode(&updated) || updated.problem() != "" {
		return invalid("%s", cmp.Or(updated.problem(), "Problems parsing JSON"))
	}
	updated.Output.Annotations = slices.Concat(run.Output.Annotations, updated.Output.Annotations)
	*run = updated
	run.settle()
	return ok(run.json())
}

func listCheckRuns(r *request) reply {
	commit := r.repo.resolve(r.PathValue("ref"))
	if commit == "" {
		return invalid("No commit found for SHA: %s", r.PathValue("ref"))
	}
	var runs []*CheckRun
	for _, run := range slices.Backward(r.repo.checkRuns(commit)) {
		sameCheck := func(other *CheckRun) bool { return other.Name == run.Name && other.suiteID() == run.suiteID() }
		newer := slices.ContainsFunc(runs, sameCheck)
		if cmp.Or(r.query("check_name"), run.Name) == run.Name && (!newer || r.query("filter") == "all") {
			runs = append(runs, run)
		}
	}
	return pagedIn(r, "check_runs", runs, (*CheckRun).json)
}
