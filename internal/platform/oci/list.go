package oci

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	// MaxTags is the most tags that a repository may have.
	MaxTags  = 500_000
	maxPages = 20_000
	pageSize = 1000
)

// Tags returns every tag in the registry's order, or an error: never a part of the list.
//
// The library's lister is not used: it stops at a full page that has no Link header,
// follows a loop of links for ever, and takes any JSON object for an empty list.
func (r *Repository) Tags(ctx context.Context) ([]string, error) {
	var tags []string
	seen, visited := map[string]bool{}, map[string]bool{}
	for address := r.pageAfter(""); address != ""; {
		if visited[address] || len(visited) == maxPages {
			return nil, fmt.Errorf("list the tags of %s: the registry's pages never end", r.given)
		}
		visited[address] = true
		page, next, err := r.tagPage(ctx, address)
		if statusOf(err) == http.StatusNotFound && len(visited) == 1 {
			const advice = "check its name, or push a first image"
			return nil, fmt.Errorf("list the tags of %s: repository %w; %s", r.given, ErrNotFound, advice)
		} else if err != nil {
			return nil, r.failure("list the tags of "+r.given, err)
		}
		before := len(tags)
		for _, tag := range page {
			if !seen[tag] {
				seen[tag] = true
				tags = append(tags, tag)
			}
		}
		if len(tags) > MaxTags {
			return nil, fmt.Errorf("list the tags of %s: it has more than %d; prune it", r.given, MaxTags)
		}
		if next == "" && len(page) == pageSize && len(tags) > before {
			next = r.pageAfter(page[len(page)-1])
		}
		address = next
	}
	return tags, nil
}

func (r *Repository) pageAfter(last string) string {
	query := url.Values{"n": {strconv.Itoa(pageSize)}}
	if last != "" {
		query.Set("last", last)
	}
	return r.url("tags/list?" + query.Encode())
}

func (r *Repository) tagPage(ctx context.Context, address string) (tags []string, next string, err error) {
	response, err := r.request(ctx, transport.PullScope, http.MethodGet, address, http.StatusOK)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = response.Body.Close() }()
	var page struct {
		Name *string
		Tags *[]string
	}
	if err := json.NewDecoder(response.Body).Decode(&page); err != nil {
		return nil, "", fmt.Errorf("the answer is not a tag list: %w", err)
	}
	if page.Name == nil && page.Tags == nil {
		return nil, "", errors.New("the answer is not a tag list")
	}
	if page.Tags != nil {
		tags = *page.Tags
	}
	base, err := url.Parse(address)
	if err != nil {
		return nil, "", err
	}
	next, err = nextLink(strings.Join(response.Header.Values("Link"), ","), base)
	return tags, next, err
}

// nextLink returns the next page that a Link header names, which must be on the same host.
func nextLink(header string, base *url.URL) (string, error) {
	for rest := strings.TrimSpace(header); rest != ""; {
		target, after, closed := strings.Cut(rest, ">")
		target, opened := strings.CutPrefix(target, "<")
		if !opened || !closed {
			return "", fmt.Errorf("cannot read the Link header %.200q", header)
		}
		parameters, others, _ := strings.Cut(after, ",")
		rest = strings.TrimSpace(others)
		if target == "" || strings.Contains(parameters, "rel") && !strings.Contains(parameters, "next") {
			continue
		}
		next, err := base.Parse(target)
		if err != nil || resource.RegistryHost(next.Host) != resource.RegistryHost(base.Host) {
			return "", fmt.Errorf("the next page, %.200q, is not on this registry", target)
		}
		return next.String(), nil
	}
	return "", nil
}
