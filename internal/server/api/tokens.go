package api

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/identity"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// AddTokens adds the routes that make, list and revoke service accounts' tokens.
func (s *Server) AddTokens(tokens *identity.Tokens) {
	Action(s, resource.KindServiceAccount, resource.VerbToken, "Make a token, which is shown only this once",
		func(ctx context.Context, action apply.Action, request resource.TokenRequest) (resource.Token, error) {
			return tokens.Create(ctx, action, request.ExpiresAfter)
		})
	Handle(s, Route{
		Pattern: "GET /v0/serviceaccounts/{name}/tokens", Summary: "List a service account's tokens", Query: InNamespace(),
	},
		func(ctx context.Context, call Call, _ None) (resource.Tokens, error) {
			list, err := tokens.List(ctx, call.View, call.Namespace(), call.PathValue("name"))
			return resource.Tokens{Items: append([]resource.Token{}, list...)}, err
		})
	Handle(s, Route{Pattern: "DELETE /v0/tokens/{id}", Summary: "Revoke a token"},
		func(ctx context.Context, call Call, _ None) (resource.Token, error) {
			return tokens.Revoke(ctx, call.Subject, apply.SourceAPI, call.PathValue("id"))
		})
}
