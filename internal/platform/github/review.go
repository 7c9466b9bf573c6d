package github

import (
	"context"
	_ "embed"
	"fmt"
	"net/url"
)

//go:embed threads.graphql
var threadsQuery string

// UnresolvedThreads counts a pull request's review conversations that are not resolved.
func (s *Session) UnresolvedThreads(ctx context.Context, number int) (unresolved int, err error) {
	variables := map[string]any{"owner": s.repo.Owner, "name": s.repo.Name, "number": number}
	for range maxPages {
		var reply struct {
			Repository struct {
				PullRequest struct {
					ReviewThreads *connection[struct{ IsResolved bool }]
				}
			}
		}
		err := s.graphQL(ctx, threadsQuery, variables, &reply)
		threads := reply.Repository.PullRequest.ReviewThreads
		if err == nil && threads == nil {
			err = incomplete("review threads")
		}
		if err != nil {
			return 0, fmt.Errorf("read the conversations of %s#%d: %w", s.repo, number, err)
		}
		for _, thread := range threads.Nodes {
			if !thread.IsResolved {
				unresolved++
			}
		}
		if variables["after"] = threads.PageInfo.EndCursor; !threads.PageInfo.HasNextPage {
			return unresolved, nil
		}
	}
	return 0, fmt.Errorf("the list of %s#%d's conversations is %w", s.repo, number, ErrTooLarge)
}

// Pushers lists who moved a branch to a commit, among its latest hundred moves. A commit's own
// author and committer are whatever its maker typed.
func (s *Session) Pushers(ctx context.Context, branch, commit string) (logins []string, err error) {
	var moves []struct {
		After string
		Actor User
	}
	query := url.Values{"ref": {"refs/heads/" + branch}, "per_page": {fmt.Sprint(pageSize)}}
	if err := s.get(ctx, s.path("activity?%s", query.Encode()), &moves); err != nil {
		return nil, fmt.Errorf("list the pushes to %s of %s: %w", branch, s.repo, err)
	}
	for _, move := range moves {
		if move.After == commit && move.Actor.Login != "" {
			logins = append(logins, move.Actor.Login)
		}
	}
	return logins, nil
}

// TeamName is the id and the slug of a team.
type TeamName struct {
	ID   int64
	Slug string
}

// Teams lists the teams of the repository's owner. The App needs members: read.
func (s *Session) Teams(ctx context.Context) ([]TeamName, error) {
	return listOfOwner[TeamName](ctx, s, "teams")
}

// MembersOf lists the people in one of those teams and in the teams below it.
func (s *Session) MembersOf(ctx context.Context, slug string) ([]User, error) {
	return listOfOwner[User](ctx, s, "teams/"+url.PathEscape(slug)+"/members")
}

func listOfOwner[Item any](ctx context.Context, s *Session, path string) ([]Item, error) {
	return memo(s, path, func() (items []Item, err error) {
		reader, err := s.reading(ctx, "members")
		if err == nil {
			items, err = list[Item](ctx, reader.client, "orgs/"+s.repo.Owner+"/"+path)
		}
		if err != nil {
			return nil, fmt.Errorf("list %s of %s: %w", path, s.repo.Owner, err)
		}
		return items, nil
	})
}
