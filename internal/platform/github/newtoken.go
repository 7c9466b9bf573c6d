package github

import (
	"context"
	"net/http"
	"time"
)

const (
	// tokenLag is how long GitHub's replicas may take to learn of a new token and of what it may do.
	tokenLag     = 5 * time.Second
	firstLagWait = 100 * time.Millisecond
)

type refusalExpectedKey struct{}

// refusalExpected marks a request that is often refused for good, so that no refusal is waited out.
func refusalExpected(ctx context.Context) context.Context {
	return context.WithValue(ctx, refusalExpectedKey{}, true)
}

// awaitReplicas waits a little if the token is so new that a refusal may not last, and reports whether
// it did. Each wait doubles the token's age. A nil token is never new.
func (t *token) awaitReplicas(ctx context.Context) bool {
	if t == nil || ctx.Value(refusalExpectedKey{}) != nil {
		return false
	}
	t.mu.Lock()
	age, closed := time.Since(t.minted), t.secret == ""
	t.mu.Unlock()
	return !closed && age < tokenLag && sleep(ctx, min(max(age, firstLagWait), tokenLag-age)) == nil
}

func (t *token) isProven() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.proven
}

func (t *token) prove() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.proven = true
}

// sendPatiently is send, but sits out the 401, 403 or 404 that a new token can get. What was refused
// took no effect, so a write may be repeated too.
func (t transport) sendPatiently(request *http.Request, try int) (*http.Response, error) {
	ctx := request.Context()
	token, minted := t.credential.(*token)
	if !minted {
		return t.send(request)
	}
	for {
		proven := token.isProven()
		response, err := t.send(request)
		var again bool
		switch status := Status(err); {
		case err == nil && !isGraphQL(request):
			token.prove()
		case status == http.StatusForbidden:
			// Permissions can arrive later than the token that has them.
			again = mentions(err.Error(), "not accessible") && token.awaitReplicas(ctx)
		case status == http.StatusUnauthorized:
			// A later try has a replacement, and to wait for each of those would only put off the error.
			again = !proven && try == 1 && token.awaitReplicas(ctx)
		case status == http.StatusNotFound:
			again = !proven && t.awaitProof(ctx, token)
		}
		if !again {
			return response, err
		}
	}
}

// awaitProof asks for something that exists until the token can see it. Most 404s are true, and this
// way they cost a request and no wait.
func (t transport) awaitProof(ctx context.Context, token *token) bool {
	path := "repos/" + token.repo.String()
	if token.repo == (Repo{}) {
		path = "installation/repositories?per_page=1"
	}
	probe, err := token.app.root.Load().rest.NewRequest(http.MethodGet, path, nil)
	if err != nil {
		return false
	}
	for {
		response, err := t.send(probe.Clone(ctx))
		if err == nil {
			_ = response.Body.Close()
			token.prove()
			return true
		}
		if _, limited := RetryAfter(err); limited || !token.awaitReplicas(ctx) {
			return false
		}
	}
}
