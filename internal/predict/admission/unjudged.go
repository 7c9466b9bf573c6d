package admission

import "github.com/signalbox-dev/signalbox/internal/files/manifest"

// Unjudged lists objects that got no answer.
func Unjudged(objects []manifest.Object) []Resource {
	resources := make([]Resource, len(objects))
	for i, object := range objects {
		resources[i] = Resource{APIVersion: object.APIVersion(), Kind: object.Kind(), Namespace: object.Namespace(), Name: object.Name()}
	}
	return resources
}
