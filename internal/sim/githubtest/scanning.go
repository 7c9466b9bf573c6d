package githubtest

import (
	"fmt"
	"net/http"
	"slices"
)

// Alert is an open code scanning alert. One that two refs share has the same number in both.
type Alert struct {
	Number int
	// Severity is none, note, warning or error, and Security, if set, low, medium, high or critical.
	Severity, Security string
}

type analysis struct {
	tool, ref, commit string
	alerts            []Alert
}

// analyses holds a repository's, newest first.
type analyses struct{ all []analysis }

// Scan has a tool analyse a branch.
func (r *Repo) Scan(tool, branch string, alerts ...Alert) {
	defer r.server.lock()()
	r.addAnalysis(analysis{tool, "refs/heads/" + branch, r.resolve(branch), alerts})
}

// Scan has a tool analyse the trial merge of the pull request's head.
func (p *Pull) Scan(tool string, alerts ...Alert) {
	defer p.repo.server.lock()()
	r, base := p.repo, p.repo.resolve(p.base)
	files, _ := r.mergeFiles(base, p.head)
	trial := r.writeCommit(r.writeTree(files), "Trial merge", Maintainer, base, p.head)
	r.addAnalysis(analysis{tool, fmt.Sprintf("refs/pull/%d/merge", p.Number), trial, alerts})
}

func (r *Repo) addAnalysis(made analysis) {
	state := stateOf[analyses](r)
	state.all = slices.Insert(state.all, 0, made)
}

func onAnalyses(handle func(*request, []analysis) reply) func(*request) reply {
	return func(r *request) reply {
		found := slices.DeleteFunc(slices.Clone(stateOf[analyses](r.repo).all), func(a analysis) bool {
			return a.tool != r.query("tool_name") || a.ref != r.query("ref")
		})
		if len(found) == 0 {
			return refuse(http.StatusNotFound, "no analysis found")
		}
		return handle(r, found)
	}
}

func init() {
	extend(func(s *Server) {
		s.route("GET /repos/{owner}/{repo}/code-scanning/analyses", "security_events:read", onAnalyses(listAnalyses))
		s.route("GET /repos/{owner}/{repo}/code-scanning/alerts", "security_events:read", onAnalyses(listAlerts))
	})
}

func listAnalyses(r *request, found []analysis) reply {
	return paged(r, found, func(a analysis) object {
		return object{
			"id": userID(a.commit), "ref": a.ref, "commit_sha": a.commit, "analysis_key": a.tool, "environment": "{}",
			"error": "", "warning": "", "created_at": epoch, "results_count": len(a.alerts), "rules_count": 1,
			"url": r.repo.apiURL("code-scanning/analyses"), "sarif_id": a.commit, "tool": object{"name": a.tool},
			"deletable": true,
		}
	})
}

func listAlerts(r *request, found []analysis) reply {
	return paged(r, found[0].alerts, func(alert Alert) object {
		address := r.repo.apiURL("code-scanning/alerts/%d", alert.Number)
		rule := object{"severity": alert.Severity}
		if alert.Security != "" {
			rule["security_severity_level"] = alert.Security
		}
		return addURLs(object{
			"number": alert.Number, "state": "open", "rule": rule, "tool": object{"name": found[0].tool}, "url": address,
			"created_at": epoch, "dismissed_by": nil, "dismissed_at": nil, "dismissed_reason": nil,
			"most_recent_instance": object{"ref": found[0].ref},
		}, address, "html instances")
	})
}
