package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
)

// object is a JSON object.
type object = map[string]any

// Exchange is one request and its reply.
type Exchange struct {
	// Route is the pattern that matched, as Routes lists it.
	Route string
	// Request's body has been read into RequestBody.
	Request     *http.Request
	RequestBody []byte
	Status      int
	ReplyBody   []byte
}

// request is an authenticated request.
type request struct {
	*http.Request
	server *Server
	body   []byte
	// token is nil on the App's own routes; repo is nil on routes that name none.
	token *Token
	repo  *Repo
}

// reply is an answer. A body of []byte is sent as it is, and any other as JSON.
type reply struct {
	status int
	body   any
	header http.Header
}

func ok(body any) reply      { return reply{status: http.StatusOK, body: body} }
func created(body any) reply { return reply{status: http.StatusCreated, body: body} }
func noContent() reply       { return reply{status: http.StatusNoContent} }
func notFound() reply        { return refuse(http.StatusNotFound, "Not Found") }

func invalid(format string, args ...any) reply {
	return refuse(http.StatusUnprocessableEntity, fmt.Sprintf(format, args...))
}

func refuse(status int, message string) reply {
	return reply{status: status, body: object{"message": message, "documentation_url": "https://docs.github.com/rest"}}
}

func (r reply) encode() []byte {
	if raw, isRaw := r.body.([]byte); isRaw || r.body == nil {
		return raw
	}
	return must(json.Marshal(r.body))
}

func (r reply) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	maps.Copy(w.Header(), r.header)
	w.WriteHeader(r.status)
	_, _ = w.Write(r.encode())
}

// Who may call a route, besides a token with a permission such as "contents:write".
// Alternatives are joined by "|".
const (
	asApp    = "app"
	anyToken = "token"
	anyone   = "anyone"
)

// route serves a pattern of http.ServeMux's, written as in GitHub's OpenAPI description.
// A pattern with {owner} and {repo} is reached only by a token that covers that repository.
func (s *Server) route(pattern, needs string, handle func(*request) reply) {
	s.routes = append(s.routes, pattern)
	method, path, _ := strings.Cut(pattern, " ")
	prefix := s.api
	if path == "/graphql" {
		prefix = strings.TrimSuffix(prefix, "/v3")
	}
	s.mux.HandleFunc(method+" "+prefix+path, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		fault := s.count(pattern, r)
		if fault.before(w, r) {
			return
		}
		answer := s.answer(&request{Request: r, server: s, body: body}, needs, handle)
		if s.options.Observe != nil {
			s.options.Observe(Exchange{
				Route: pattern, Request: r, RequestBody: body, Status: answer.status, ReplyBody: answer.encode(),
			})
		}
		if !fault.after(w) {
			answer.write(w)
		}
	})
}

func (s *Server) answer(r *request, needs string, handle func(*request) reply) reply {
	defer s.lock()()
	answer, allowed := s.authorize(r, needs)
	if allowed {
		answer = handle(r)
	}
	answer.body = answer.encode()
	if r.token != nil {
		s.cost.charge(r, answer)
		answer.header = r.token.installation.budgetHeader(answer.header)
	}
	return answer
}

// decode reads the request's JSON body.
func (r *request) decode(into any) bool { return json.Unmarshal(r.body, into) == nil }

// number reads a numeric part of the path; it is zero if that is no number.
func (r *request) number(name string) int64 {
	number, _ := strconv.ParseInt(r.PathValue(name), 10, 64)
	return number
}

func (r *request) query(name string) string { return r.URL.Query().Get(name) }

func (r *request) pageSize() int {
	size, err := strconv.Atoi(r.query("per_page"))
	if err != nil || size < 1 {
		size = 30
	}
	return min(size, cmp.Or(r.server.options.PageSize, 100))
}

// link is a Link header to this request with one parameter changed.
func (r *request) link(parameter string, value int) http.Header {
	query := r.URL.Query()
	query.Set(parameter, strconv.Itoa(value))
	return http.Header{"Link": {fmt.Sprintf(`<%s%s?%s>; rel="next"`, r.server.URL, r.URL.EscapedPath(), query.Encode())}}
}

// paged answers with the page of items that was asked for.
func paged[Item any](r *request, items []Item, render func(Item) object) reply {
	page, _ := strconv.Atoi(r.query("page"))
	page, size := min(max(page, 1), len(items)+1), r.pageSize()
	rendered := []object{}
	for _, item := range items[min((page-1)*size, len(items)):min(page*size, len(items))] {
		rendered = append(rendered, render(item))
	}
	answer := ok(rendered)
	if page*size < len(items) {
		answer.header = r.link("page", page+1)
	}
	return answer
}

// pagedIn is paged for lists that come wrapped, with their total.
func pagedIn[Item any](r *request, field string, items []Item, render func(Item) object) reply {
	answer := paged(r, items, render)
	answer.body = object{"total_count": len(items), field: answer.body}
	return answer
}
