package api

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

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
	return s.eachDocument(ctx, call, body, "apply", func(object resource.Object, dryRun bool) (resource.Result, error) {
		result, err := s.apply.Apply(ctx, apply.Input{
			Subject: call.Subject, Source: apply.SourceAPI, Object: object, DryRun: dryRun, Assume: earlier,
		})
		if cumulative && err == nil {
			earlier[result.Ref()] = true
		}
		return result, err
	})
}

func (s *Server) deleteDocuments(ctx context.Context, call Call, body documents) (resource.Results, error) {
	return s.eachDocument(ctx, call, body, resource.VerbDelete, func(
		object resource.Object, dryRun bool,
	) (resource.Result, error) {
		return s.apply.Delete(ctx, apply.Deletion{
			Subject: call.Subject, Source: apply.SourceAPI, DryRun: dryRun,
			Ref: resource.Identify(object), ResourceVersion: object.Head().Metadata.ResourceVersion,
		})
	})
}

// eachDocument writes nothing unless the whole body decodes. After that, documents are independent.
func (s *Server) eachDocument(
	ctx context.Context, call Call, body documents, verb string,
	write func(resource.Object, bool) (resource.Result, error),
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
	results := make([]resource.Result, len(objects))
	for i, object := range objects {
		if err := ctx.Err(); err != nil {
			return resource.Results{}, err
		}
		results[i], err = write(object, dryRun)
		s.logTrouble(call.Request, err)
	}
	return resource.Results{Results: results}, nil
}
