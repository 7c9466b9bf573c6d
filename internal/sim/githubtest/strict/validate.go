package strict

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"

	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

// graphQL has a schema of its own.
const graphQL = "POST /graphql"

func validate(exchange githubtest.Exchange) error {
	if exchange.Route == graphQL {
		return nil
	}
	route, err := describe(exchange.Route)
	if err != nil {
		return err
	}
	ctx := context.Background()
	options := &openapi3filter.Options{
		SkipSettingDefaults: true,
		// The description leaves out many of the refusals that GitHub makes.
		IncludeResponseStatus: exchange.Status < http.StatusBadRequest,
	}
	options.WithCustomSchemaErrorFunc(func(err *openapi3.SchemaError) string {
		return "/" + strings.Join(err.JSONPointer(), "/") + ": " + err.Reason
	})
	request := &openapi3filter.RequestValidationInput{
		Request: exchange.Request.Clone(ctx), Route: route, Options: options, PathParams: map[string]string{},
	}
	request.Request.Body = io.NopCloser(bytes.NewReader(exchange.RequestBody))
	for _, parameter := range route.Operation.Parameters {
		request.PathParams[parameter.Value.Name] = exchange.Request.PathValue(parameter.Value.Name)
	}
	if exchange.IsBare() {
		return errors.Join(openapi3filter.ValidateRequest(ctx, request), unknownNames(route.Operation, exchange))
	}
	reply := &openapi3filter.ResponseValidationInput{
		RequestValidationInput: request, Status: exchange.Status, Options: options,
		Header: http.Header{"Content-Type": {"application/json"}},
	}
	return errors.Join(
		openapi3filter.ValidateRequest(ctx, request),
		unknownNames(route.Operation, exchange),
		openapi3filter.ValidateResponse(ctx, reply.SetBodyBytes(exchange.ReplyBody)))
}

// unknownNames finds a misspelt parameter or field, which the schemas allow and GitHub would ignore.
func unknownNames(operation *openapi3.Operation, exchange githubtest.Exchange) error {
	for name := range exchange.Request.URL.Query() {
		if operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return fmt.Errorf("it takes no parameter %q", name)
		}
	}
	var fields map[string]json.RawMessage
	if operation.RequestBody == nil || json.Unmarshal(exchange.RequestBody, &fields) != nil {
		return nil //nolint:nilerr // ValidateRequest reports a body that is no object.
	}
	known := operation.RequestBody.Value.Content.Get("application/json").Schema.Value.Properties
	for name := range fields {
		if len(known) > 0 && known[name] == nil {
			return fmt.Errorf("it takes no field %q", name)
		}
	}
	return nil
}
