package githubtest

import (
	"cmp"
	"net/http"
	"slices"
	"time"
)

// Deployment is a request to run a commit in an environment.
type Deployment struct {
	ID                           int64
	Commit, Environment, Creator string
	Payload                      map[string]any

	made     time.Time
	statuses []deploymentStatus
}

type deploymentStatus struct {
	id    int64
	state string
	set   time.Time
}

type deployments struct{ all []*Deployment }

// Deploy has a pipeline create a deployment, and returns its id.
func (r *Repo) Deploy(commit, environment string, payload map[string]any) int64 {
	defer r.server.lock()()
	return r.addDeployment(&Deployment{Commit: commit, Environment: environment, Creator: Maintainer, Payload: payload}).ID
}

// Deployments lists the repository's deployments, oldest first.
func (r *Repo) Deployments() (copies []Deployment) {
	defer r.server.lock()()
	for _, deployment := range stateOf[deployments](r).all {
		copies = append(copies, *deployment)
	}
	return copies
}

// SetDeploymentStatus has the deployer report a state, such as in_progress, success or failure.
func (r *Repo) SetDeploymentStatus(id int64, state string) {
	defer r.server.lock()()
	deployment, status := r.deployment(id), deploymentStatus{id: r.server.nextID(), state: state, set: time.Now()}
	deployment.statuses = append(deployment.statuses, status)
	r.emit("deployment_status", Maintainer, object{
		"action": "created", "deployment": r.deploymentJSON(deployment),
		"deployment_status": r.deploymentStatusJSON(deployment, status),
	})
}

func (r *Repo) addDeployment(deployment *Deployment) *Deployment {
	state := stateOf[deployments](r)
	deployment.ID, deployment.made, state.all = r.server.nextID(), time.Now(), append(state.all, deployment)
	if deployment.Payload == nil {
		deployment.Payload = object{}
	}
	r.emit("deployment", deployment.Creator, object{"action": "created", "deployment": r.deploymentJSON(deployment)})
	return deployment
}

// deployment is nil if there is none with that id.
func (r *Repo) deployment(id int64) *Deployment {
	all := stateOf[deployments](r).all
	if i := slices.IndexFunc(all, func(d *Deployment) bool { return d.ID == id }); i >= 0 {
		return all[i]
	}
	return nil
}

func (r *Repo) deploymentJSON(d *Deployment) object {
	return addURLs(object{
		"id": d.ID, "node_id": nodeID("DE", d.ID), "sha": d.Commit, "ref": d.Commit, "task": "deploy",
		"environment": d.Environment,
		"payload":     d.Payload, "description": nil, "creator": r.server.userJSON(d.Creator),
		"url":        r.apiURL("deployments/%d", d.ID),
		"created_at": stamp(d.made), "updated_at": stamp(d.made),
	}, r.apiURL("deployments/%d", d.ID), "statuses repository")
}

func (r *Repo) deploymentStatusJSON(d *Deployment, status deploymentStatus) object {
	return addURLs(object{
		"id": status.id, "node_id": nodeID("DS", status.id), "state": status.state, "description": "",
		"environment": d.Environment,
		"creator":     r.server.userJSON(Maintainer), "url": r.apiURL("deployments/%d/statuses/%d", d.ID, status.id),
		"created_at": stamp(status.set), "updated_at": stamp(status.set),
	}, r.apiURL("deployments/%d", d.ID), "deployment repository target log")
}

func init() {
	extend(func(s *Server) {
		s.route("POST /repos/{owner}/{repo}/deployments", "deployments:write", createDeployment)
		s.route("GET /repos/{owner}/{repo}/deployments", "deployments:read", func(r *request) reply {
			all := slices.DeleteFunc(slices.Clone(stateOf[deployments](r.repo).all), func(d *Deployment) bool {
				return cmp.Or(r.query("sha"), d.Commit) != d.Commit
			})
			slices.Reverse(all)
			return paged(r, all, r.repo.deploymentJSON)
		})
		const one = "GET /repos/{owner}/{repo}/deployments/{deployment_id}"
		s.route(one, "deployments:read", onDeployment(func(r *request, d *Deployment) reply {
			return ok(r.repo.deploymentJSON(d))
		}))
		s.route(one+"/statuses", "deployments:read", onDeployment(func(r *request, d *Deployment) reply {
			statuses := slices.Clone(d.statuses)
			slices.Reverse(statuses)
			return paged(r, statuses, func(status deploymentStatus) object { return r.repo.deploymentStatusJSON(d, status) })
		}))
	})
}

func onDeployment(handle func(*request, *Deployment) reply) func(*request) reply {
	return func(r *request) reply {
		if deployment := r.repo.deployment(r.number("deployment_id")); deployment != nil {
			return handle(r, deployment)
		}
		return notFound()
	}
}

func createDeployment(r *request) reply {
	wanted := struct {
		Ref, Environment string
		Payload          object
		AutoMerge        bool `json:"auto_merge"`
	}{Environment: "production", AutoMerge: true}
	if !r.decode(&wanted) || r.repo.resolve(wanted.Ref) == "" {
		return invalid("No ref found for: %s", wanted.Ref)
	}
	commit, tip := r.repo.resolve(wanted.Ref), r.repo.resolve(DefaultBranch)
	if wanted.AutoMerge && r.repo.mergeBase(commit, tip) != tip {
		return refuse(http.StatusConflict, "Conflict merging "+DefaultBranch+" into "+wanted.Ref+".")
	}
	deployment := &Deployment{Commit: commit, Environment: wanted.Environment, Creator: Bot, Payload: wanted.Payload}
	return created(r.repo.deploymentJSON(r.repo.addDeployment(deployment)))
}
