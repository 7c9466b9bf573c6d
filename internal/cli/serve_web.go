package cli

import "context"

func (s *server) wireWeb(context.Context) error { return nil }
