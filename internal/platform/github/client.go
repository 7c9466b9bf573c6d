package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

const (
	pageSize = 100
	// maxPages stops a listing that never ends.
	maxPages = 500
)

// client calls the API with one credential. Every refusal that it returns wraps an *Error.
type client struct {
	rest    *gh.Client
	trouble *Trouble
	// minted is the credential if that is an installation's token, or else nil.
	minted *token
}

func newClient(root *url.URL, credential credential, budget *budget) client {
	rest := gh.NewClient(&http.Client{Transport: transport{credential: credential, budget: budget}})
	rest.BaseURL, rest.UserAgent = root, "signalbox"
	minted, _ := credential.(*token)
	return client{rest: rest, minted: minted}
}

// call sends in, if it is not nil, as JSON to a path below the API's root and decodes the reply into out.
func (c client) call(ctx context.Context, method, path string, in, out any) (http.Header, error) {
	request, err := c.rest.NewRequest(method, path, in)
	if err != nil {
		return nil, err
	}
	return c.do(ctx, request, out)
}

func (c client) do(ctx context.Context, request *http.Request, out any) (_ http.Header, err error) {
	defer func() { err = c.trouble.Note(err) }()
	response, err := c.rest.Do(ctx, request, out)
	var failed *url.Error
	switch {
	case errors.As(err, new(*gh.AcceptedError)):
		return response.Header, nil
	case err != nil && response != nil && response.StatusCode < http.StatusMultipleChoices:
		return nil, outage{fmt.Errorf("%s %s: GitHub's reply is garbled: %w", request.Method, request.URL.Path, err)}
	case errors.As(err, &failed):
		// The address adds nothing that a caller does not say, and that of an archive holds a secret.
		return nil, failed.Err
	case err != nil:
		return nil, err
	}
	return response.Header, nil
}

func (c client) get(ctx context.Context, path string, out any) error {
	_, err := c.call(ctx, http.MethodGet, path, nil, out)
	return err
}

// eachPage follows a listing's Link headers until they end or visit returns false.
func eachPage[Page any](ctx context.Context, c client, path string, visit func(Page) bool) error {
	path, query, _ := strings.Cut(path, "?")
	query = strings.TrimPrefix(fmt.Sprintf("%s&per_page=%d", query, pageSize), "&")
	for range maxPages {
		var page Page
		header, err := c.call(ctx, http.MethodGet, path+"?"+query, nil, &page)
		if err != nil {
			return err
		}
		// Only the query is taken over, so a reply cannot send our token elsewhere.
		if query = nextQuery(header.Get("Link")); !visit(page) || query == "" {
			return nil
		}
	}
	return fmt.Errorf("the list at %s is %w: over %d pages", path, ErrTooLarge, maxPages)
}

// list reads a listing whose pages are arrays: all of it, or nothing.
func list[Item any](ctx context.Context, c client, path string) ([]Item, error) {
	return listIn(ctx, c, path, func(page []Item) []Item { return page })
}

// listIn reads a listing whose pages wrap their items: all of it, or nothing.
func listIn[Page, Item any](ctx context.Context, c client, path string, items func(Page) []Item) ([]Item, error) {
	var all []Item
	err := eachPage(ctx, c, path, func(page Page) bool {
		all = append(all, items(page)...)
		return true
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

func nextQuery(links string) string {
	for link := range strings.SplitSeq(links, "<") {
		address, parameters, _ := strings.Cut(link, ">")
		if _, query, ok := strings.Cut(address, "?"); ok && strings.Contains(parameters, `rel="next"`) {
			return query
		}
	}
	return ""
}

// incomplete is the error for a reply that lacks a field that GitHub always sends.
func incomplete(what string) error { return outage{fmt.Errorf("GitHub's reply has no %s", what)} }
