package server

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/server/web"
)

func (s *Server) wirePages(context.Context) error {
	options := web.Options{
		Store: s.store, Apply: s.apply, Authenticator: s.authenticator, Approvals: s.approvals,
		Train: s.train, Ledger: s.ledger, Rollbacks: s.rollbacks, Promotions: s.promotions,
		PublicURL: s.config.PublicURL, Banner: s.config.Banner, Logger: s.log,
	}
	if s.github != nil {
		options.GitHubURL = s.github.WebURL()
	}
	if app := s.config.GitHub; s.github != nil && app.ClientID != "" {
		var callback string
		if s.config.PublicURL != "" {
			callback = s.config.PublicURL + web.CallbackPath
		}
		options.SignIn = s.github.SignIn(app.ClientID, string(app.ClientSecret), callback)
	}
	return web.Mount(s.mux, options)
}
