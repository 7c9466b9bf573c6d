package api

import (
	"context"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/tracks"
	"github.com/signalbox-dev/signalbox/internal/tracks/promotion"
)

// AddTracks adds the routes that read a track set's registry.
func (s *Server) AddTracks(promotions *promotion.Service) {
	Handle(s, Route{
		Pattern: "GET /v0/tracksets/{name}/state",
		Summary: "Show where a TrackSet's tracks are and when they move", Query: InNamespace(),
	},
		func(ctx context.Context, call Call, _ None) (promotion.Overview, error) {
			return promotions.Overview(ctx, call.View, call.Namespace(), call.PathValue("name"))
		})
	query := InNamespace()
	query["tracks"] = "Comma-separated tracks, by default all."
	Handle(s, Route{
		Pattern: "GET /v0/tracksets/{name}/plan", Summary: "Show what a promotion of a TrackSet would move now", Query: query,
	},
		func(ctx context.Context, call Call, _ None) (tracks.Report, error) {
			named := strings.Split(call.Param("tracks"), ",")
			return promotions.Preview(ctx, call.View, call.Namespace(), call.PathValue("name"), named)
		})
}
