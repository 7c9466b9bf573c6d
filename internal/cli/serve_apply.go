package cli

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/api"
	"github.com/signalbox-dev/signalbox/internal/apply"
	"github.com/signalbox-dev/signalbox/internal/authz/identity"
	"github.com/signalbox-dev/signalbox/internal/oci"
)

type applyServices struct {
	registries    *oci.Client
	apply         *apply.Service
	authenticator *identity.Authenticator
	api           *api.Server
}

func (s *server) wireApply(context.Context) error {
	logins := map[string]oci.Credential{}
	for host, login := range s.config.Registries.Logins {
		logins[host] = oci.Credential{Username: login.Username, Password: string(login.Password)}
	}
	s.registries = oci.New(oci.Options{Credentials: logins, Keychain: true, PlainHTTP: s.config.Registries.PlainHTTP})
	options := apply.Options{Logger: s.log}
	if s.config.Registries.ValidateImages {
		options.Images = s.registries
	}
	s.apply = apply.New(s.store, options)
	tokens := identity.NewTokens(s.apply, s.store)
	s.authenticator = identity.NewAuthenticator(s.apply, string(s.config.AdminToken), tokens)
	s.api = api.New(s.apply, s.authenticator, s.log)
	s.api.AddTokens(tokens)
	s.api.Mount(s.mux)
	return nil
}
