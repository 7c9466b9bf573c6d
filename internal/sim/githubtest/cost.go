package githubtest

import (
	"net/http"
	"slices"
	"strings"
)

// Cost is what installations have been charged. GitHub has an hourly budget for each of the two.
type Cost struct {
	// Requests are those to the REST API, but for the ones answered with 304.
	Requests int
	// Queries are those to the GraphQL API.
	Queries int
}

// Cost adds up what has been charged since the start, or since ResetCost.
func (s *Server) Cost() Cost {
	defer s.lock()()
	return s.cost
}

// ResetCost starts the count again.
func (s *Server) ResetCost() {
	defer s.lock()()
	s.cost = Cost{}
}

func (c *Cost) charge(r *request, answer reply) {
	switch {
	case strings.HasSuffix(r.URL.Path, "/graphql"):
		c.Queries++
	case answer.status != http.StatusNotModified:
		c.Requests++
	}
}

const (
	// shaMediaType asks for a commit's id alone, which is then the entity tag too.
	shaMediaType = "application/vnd.github.sha"
	rawMediaType = "application/vnd.github.raw+json"
)

// IsBare reports whether the reply is in a media type that GitHub's OpenAPI description has no schema for.
func (e Exchange) IsBare() bool {
	return slices.Contains([]string{shaMediaType, rawMediaType}, e.Request.Header.Get("Accept"))
}

func commitID(r *request, commit string) reply {
	tag := `"` + commit + `"`
	header := http.Header{"Etag": {tag}, "Content-Type": {shaMediaType + "; charset=utf-8"}}
	if r.Header.Get("If-None-Match") == tag {
		return reply{status: http.StatusNotModified, header: header}
	}
	return reply{status: http.StatusOK, header: header, body: []byte(commit)}
}
