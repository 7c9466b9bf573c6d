package cli

import "context"

type trackServices struct{}

func (s *server) wireTracks(context.Context) error { return nil }
