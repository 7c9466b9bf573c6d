package cli

import "context"

type appServices struct{}

func (s *server) wireApp(context.Context) error { return nil }
