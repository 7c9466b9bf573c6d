package web

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// anyPath is the pattern that takes what no other does.
const anyPath = "/"

func (v *visit) namespace() string { return v.request.PathValue("namespace") }
func (v *visit) name() string      { return v.request.PathValue("name") }

func (v *visit) param(name string) string { return strings.TrimSpace(v.request.URL.Query().Get(name)) }

// field reads a form's field, with a browser's line ends made plain.
func (v *visit) field(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(v.request.PostForm.Get(name), "\r\n", "\n"))
}

// lines reads a field that has one entry on each line, so that an entry may hold any other character.
func (v *visit) lines(name string) (entries []string) {
	for line := range strings.Lines(v.field(name)) {
		if line = strings.TrimSpace(line); line != "" {
			entries = append(entries, line)
		}
	}
	return entries
}

// parent is the page of a form, whose action is one segment below it.
func (v *visit) parent() string {
	path := v.request.URL.EscapedPath()
	return "/" + strings.TrimPrefix(path[:strings.LastIndex(path, "/")], "/")
}

// nextPage is this page's address with another continue token, or empty on the last page.
func (v *visit) nextPage(token string) string {
	if token == "" {
		return ""
	}
	return v.addressWith("continue", token)
}

// addressWith is this page's address with its filters and one parameter set, or left out if the value is empty.
func (v *visit) addressWith(name, value string) string {
	query := v.request.URL.Query()
	for _, passing := range []string{"continue", "done", "of", name} {
		query.Del(passing)
	}
	if value != "" {
		query.Set(name, value)
	}
	return strings.TrimSuffix(v.request.URL.EscapedPath()+"?"+query.Encode(), "?")
}

// unrouted answers as the mux would, but gives a browser a page.
func (s *site) unrouted(mux *http.ServeMux) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		allowed := slices.DeleteFunc([]string{http.MethodGet, http.MethodPost}, func(method string) bool {
			other := r.Clone(r.Context())
			other.Method = method
			_, pattern := mux.Handler(other)
			return pattern == anyPath
		})
		status := http.StatusNotFound
		if len(allowed) > 0 {
			status = http.StatusMethodNotAllowed
			w.Header().Set("Allow", strings.Join(allowed, ", "))
		}
		if r.Method != http.MethodGet {
			http.Error(w, http.StatusText(status), status)
			return
		}
		s.serve(func(ctx context.Context, v *visit) (reply, error) { return v.noPage(ctx, status) })(w, r)
	}
}

func (v *visit) noPage(ctx context.Context, status int) (reply, error) {
	// A stranger gets the page too, without the navigation.
	if subject, err := v.identify(ctx); err == nil {
		if err := v.become(ctx, subject); err != nil {
			return reply{}, err
		}
	}
	if status == http.StatusNotFound {
		return reply{}, resource.Refusef(resource.ErrNotFound, "there is no page at this address; check it for a slip")
	}
	const message = "this address takes a form, and nothing was done; go back to the form's page"
	answer := page("problem", "Nothing to show here", problemPage{Message: message, Back: v.parent()})
	answer.status = status
	return answer, nil
}
