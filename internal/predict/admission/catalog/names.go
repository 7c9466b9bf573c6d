package catalog

import (
	"context"
	"errors"

	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
)

// anyName leaves out a custom resource's rule for names. The one for every object, that it fits in a path, stays.
type anyName struct{ rest.RESTCreateStrategy }

func (s anyName) Validate(ctx context.Context, object runtime.Object) field.ErrorList {
	return s.RESTCreateStrategy.Validate(ctx, object).Filter(func(err error) bool {
		invalid, ok := errors.AsType[*field.Error](err)
		return ok && invalid.Field == "metadata.name" && invalid.Type == field.ErrorTypeInvalid
	})
}

// allowAnyName is for a kind whose definition is unknown: an aggregated API, as OpenShift's are, has
// its own rules, and allows such names as team:admins.
func allowAnyName(kind *Kind) {
	if storage, ok := kind.registry.(*customresource.REST); ok {
		storage.CreateStrategy = anyName{storage.CreateStrategy}
	}
}
