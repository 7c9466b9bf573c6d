package cli

import "context"

type applyServices struct{}

func (s *server) wireApply(context.Context) error { return nil }
