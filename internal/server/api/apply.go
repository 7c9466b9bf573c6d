package api

import (
	"context"
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// refusalsListed is how many of one request's refusals get an audit event each. One more counts the rest.
const refusalsListed = 20

// documentWriter applies or deletes one document.
type documentWriter func(object resource.Object, dryRun, unaudited bool) (resource.Result, error)

func (s *Server) addApplyRoutes() {
	const dryRun = "With `true`, every step runs and nothing is stored."
	Handle(s, Route{
		Pattern: "POST /v0/apply", Summary: "Create or update resources",
		Query: map[string]string{
			"dryRun": dryRun, "cumulative": "With `true`, a dry run's documents may refer to earlier ones.",
		},
	}, s.applyDocuments)
	deletion := Route{Pattern: "DELETE /v0/apply", Summary: "Delete resources", Query: map[string]string{"dryRun": dryRun}}
	Handle(s, deletion, s.deleteDocuments)
}

func (s *Server) applyDocuments(ctx context.Context, call Call, body documents) (resource.Results, error) {
	cumulative, err := call.Flag("cumulative")
	if err != nil {
		return resource.Results{}, err
	}
	earlier := map[resource.Ref]bool{}
	write := func(object resource.Object, dryRun, unaudited bool) (resource.Result, error) {
		result, err := s.apply.Apply(ctx, apply.Input{
			Subject: call.Subject, Source: apply.SourceAPI, Object: object,
			DryRun: dryRun, Assume: earlier, Unaudited: unaudited,
		})
		if cumulative && err == nil {
			earlier[result.Ref()] = true
		}
		return result, err
	}
	return s.eachDocument(ctx, call, body, "apply", write)
}

func (s *Server) deleteDocuments(ctx context.Context, call Call, body documents) (resource.Results, error) {
	write := func(object resource.Object, dryRun, unaudited bool) (resource.Result, error) {
		return s.apply.Delete(ctx, apply.Deletion{
			Subject: call.Subject, Source: apply.SourceAPI, DryRun: dryRun, Unaudited: unaudited,
			Ref: resource.Identify(object), ResourceVersion: object.Head().Metadata.ResourceVersion,
		})
	}
	return s.eachDocument(ctx, call, body, resource.VerbDelete, write)
}

// eachDocument writes nothing unless the whole body decodes. After that, documents are independent.
func (s *Server) eachDocument(
	ctx context.Context, call Call, body documents, verb string, write documentWriter,
) (resource.Results, error) {
	dryRun, err := call.Flag("dryRun")
	if err != nil {
		return resource.Results{}, err
	}
	objects, err := resource.Decode("request", body)
	if err != nil {
		message := s.apply.Refuse(ctx, call.Subject, apply.SourceAPI, resource.Permission{Verb: verb}, err).Error()
		return resource.Results{Results: []resource.Result{{Status: resource.Failed, Error: message}}}, nil
	}
	results, refused := make([]resource.Result, len(objects)), 0
	defer func() {
		if refused > refusalsListed {
			rest := fmt.Errorf("%d more of the request's documents were refused", refused-refusalsListed)
			_ = s.apply.Refuse(ctx, call.Subject, apply.SourceAPI, resource.Permission{Verb: verb}, rest) // It returns rest.
		}
	}()
	for i, object := range objects {
		if err := ctx.Err(); err != nil {
			return resource.Results{}, err
		}
		if results[i], err = write(object, dryRun, refused >= refusalsListed); err != nil {
			refused++
		}
		s.logTrouble(call.Request, err)
	}
	return resource.Results{Results: results}, nil
}
