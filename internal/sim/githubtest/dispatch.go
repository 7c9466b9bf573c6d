package githubtest

import (
	"slices"
	"unicode/utf8"
)

// Dispatch is a repository_dispatch.
type Dispatch struct {
	EventType string         `json:"event_type"`
	Payload   map[string]any `json:"client_payload"`
}

type dispatches struct{ sent []Dispatch }

// Dispatches lists what the App has dispatched to the repository, oldest first.
func (r *Repo) Dispatches() []Dispatch {
	defer r.server.lock()()
	return slices.Clone(stateOf[dispatches](r).sent)
}

// Dispatch has someone else send a repository_dispatch.
func (r *Repo) Dispatch(sender, eventType string, payload map[string]any) {
	defer r.server.lock()()
	r.emitDispatch(sender, Dispatch{eventType, payload})
}

func (r *Repo) emitDispatch(sender string, dispatch Dispatch) {
	r.emit("repository_dispatch", sender, object{
		"action": dispatch.EventType, "branch": DefaultBranch, "client_payload": dispatch.Payload,
	})
}

func init() {
	extend(func(s *Server) { s.route("POST /repos/{owner}/{repo}/dispatches", "contents:write", createDispatch) })
}

func createDispatch(r *request) reply {
	var dispatch Dispatch
	switch {
	case !r.decode(&dispatch) || dispatch.EventType == "" || utf8.RuneCountInString(dispatch.EventType) > 100:
		return invalid("Invalid request. event_type needs 1 to 100 characters.")
	case len(dispatch.Payload) > 10:
		return invalid("Invalid request. No more than 10 properties are allowed; %d were supplied.", len(dispatch.Payload))
	case len(r.body) >= 64<<10:
		return invalid("client_payload is too large.")
	}
	all := stateOf[dispatches](r.repo)
	all.sent = append(all.sent, dispatch)
	// As on GitHub, the App hears its own dispatch.
	r.repo.emitDispatch(Bot, dispatch)
	return noContent()
}
