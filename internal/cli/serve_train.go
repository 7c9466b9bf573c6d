package cli

import "context"

type trainServices struct{}

func (s *server) wireTrain(context.Context) error { return nil }
