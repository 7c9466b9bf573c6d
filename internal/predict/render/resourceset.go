package render

// ResourceSet fills in the templates of a Flux Operator ResourceSet.
const ResourceSet Job[ResourceSetRequest, Output] = "resourceset"

// ResourceSetRequest is a set's templates, each of which is filled in once for each of Inputs.
type ResourceSetRequest struct {
	ResourceTemplates
	Steps  []ResourceTemplates `json:"steps,omitempty"`
	Inputs []map[string]any    `json:"inputs"`
}

// ResourceTemplates are those of a set, or of one of its steps.
type ResourceTemplates struct {
	Resources []map[string]any `json:"resources,omitempty"`
	Template  string           `json:"resourcesTemplate,omitempty"`
}
