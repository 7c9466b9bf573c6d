package admission

import "github.com/signalbox-dev/signalbox/internal/files/manifest"

// runsName is that of the ConfigMap in which a snapshot says what its cluster runs.
const runsName = "signalbox-cluster-runs"

// Runs is what a snapshot has seen its cluster run.
type Runs struct {
	// FeatureGates are the API server's, as its flag has them.
	FeatureGates string
	// Images are those of the deployers, one a line.
	Images string
}

// Object returns the form that Runs has in a snapshot.
func (r Runs) Object() manifest.Object {
	return manifest.Object{Content: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": runsName, "namespace": "kube-system"},
		"data": map[string]any{"featureGates": r.FeatureGates, "images": r.Images},
	}}
}

// RunsIn finds Runs among a bundle's objects.
func RunsIn(objects []manifest.Object) Runs {
	for _, object := range objects {
		if object.Name() == runsName && object.Is("", "ConfigMap") {
			data := manifest.StringMap(object.Content, "data")
			return Runs{FeatureGates: data["featureGates"], Images: data["images"]}
		}
	}
	return Runs{}
}
