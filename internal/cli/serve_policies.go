package cli

import "context"

type policyServices struct{}

func (s *server) wirePolicies(context.Context) error { return nil }
