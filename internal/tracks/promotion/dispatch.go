package promotion

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server/dispatch"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

// trackList is a JSON list of tracks, or the comma-separated text that `gh api -f` sends.
type trackList []string

func (l *trackList) UnmarshalJSON(data []byte) error {
	var text string
	if data[0] != '"' || json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*[]string)(l))
	}
	*l = append(trackList{}, strings.Fields(strings.ReplaceAll(text, ",", " "))...)
	return nil
}

// HearDispatch is the handler of dispatch.Promote. A listed sender moves latest at once. For any
// other track the sender is the requester of a manual promotion, with their own rights.
func (s *Service) HearDispatch(ctx context.Context, request dispatch.Request) error {
	var payload struct {
		TrackSet string    `json:"trackSet"`
		Tracks   trackList `json:"tracks"`
		Version  string    `json:"version"`
	}
	if err := request.Decode(&payload); err != nil {
		return err
	}
	sets, err := s.followers(ctx, request.Repo.String())
	if err != nil {
		return err
	}
	sets = slices.DeleteFunc(sets, func(set *resource.TrackSet) bool {
		anotherIsNamed := payload.TrackSet != "" && payload.TrackSet != set.Metadata.Name
		return anotherIsNamed || !request.From(set.Spec.GitHub.DispatchSenders)
	})
	if len(sets) == 0 {
		const message = "no matching TrackSet has %s in spec.github.repository and %s in dispatchSenders"
		return resource.Forbiddenf(message, request.Repo, request.Sender)
	}
	if payload.Tracks == nil {
		payload.Tracks = trackList{tracks.Latest}
	}
	t := trigger{request.Delivery, request.Received, request.Subject(), apply.SourceGitHub, resource.PromotionSpec{
		Tracks: payload.Tracks, Version: payload.Version,
		Reason: fmt.Sprintf("dispatched by %s in %s", request.Sender, request.Repo),
	}}
	if (&resource.Promotion{Spec: t.spec}).OnlyLatest() {
		t.subject = resource.System(component)
	}
	for _, set := range sets {
		// The apply path has audited what it refused.
		if _, failure := t.start(ctx, s.resources, set); !resource.IsRefusal(failure) {
			err = errors.Join(err, failure)
		}
	}
	return err
}
