package server

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/approval"
	"github.com/signalbox-dev/signalbox/internal/access/identity"
	"github.com/signalbox-dev/signalbox/internal/server/api"
)

func (s *Server) wireAccess(context.Context) error {
	s.registries = newRegistries(s.config.Registries)
	options := apply.Options{Logger: s.log}
	if s.config.Registries.ValidateImages {
		options.Images = s.registries
	}
	s.apply = apply.New(s.store, options)
	tokens := identity.NewTokens(s.apply, s.store)
	methods := append(s.gitHubIdentities(), tokens)
	s.authenticator = identity.NewAuthenticator(s.apply, string(s.config.AdminToken), methods...)
	s.approvals = approval.New(s.apply, s.queue, approval.Options{ExemptAdmin: s.config.Access.AdminSkipsApproval})
	s.api = api.New(s.apply, s.authenticator, s.log)
	s.api.AddTokens(tokens)
	s.api.AddApprovals(s.approvals)
	s.api.Mount(s.mux)
	return nil
}

// gitHubIdentities starts to follow the teams that resources name, and returns the methods for GitHub's tokens.
func (s *Server) gitHubIdentities() []identity.Method {
	access := s.config.Access
	var teams identity.TeamSource
	var methods []identity.Method
	if s.github != nil {
		teams = s.github
		if access.GitHubUserTokens {
			methods = append(methods, identity.NewUsers(s.github))
		}
	}
	identity.FollowTeams(s.apply, s.queue, teams)
	return append(methods, identity.NewActions(s.apply, access.Issuer(s.config.GitHub.URL), access.OIDCAudience))
}
