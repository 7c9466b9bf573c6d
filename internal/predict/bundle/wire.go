package bundle

import (
	"encoding/json"
	"fmt"

	kjson "sigs.k8s.io/json"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// Route is where a server takes a Request by POST.
const Route = "/policy-bundle"

// Request asks a server for a cluster's policies.
type Request struct {
	Cluster string `json:"cluster"`
	Owner   string `json:"owner"`
}

const dnsLabel = `^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`

var clusterName = lazy.Regexp(dnsLabel)

// IsClusterName reports whether a name may be put into a repository's name or a path: a DNS label.
func IsClusterName(name string) bool { return clusterName().MatchString(name) }

var ownerName = lazy.Regexp(`^[A-Za-z0-9][-A-Za-z0-9]{0,38}$`)

// Validate refuses names that no cluster or GitHub account has.
func (r Request) Validate() error {
	switch {
	case !IsClusterName(r.Cluster):
		return fmt.Errorf("cluster %.80q is not a DNS label: up to 63 lower-case letters, digits and hyphens", r.Cluster)
	case !ownerName().MatchString(r.Owner):
		return fmt.Errorf("owner %.80q is not a GitHub account: up to 39 letters, digits and hyphens", r.Owner)
	}
	return nil
}

// Response is a server's answer: a bundle, or an error.
type Response struct {
	RepoURL  string `json:"repoURL,omitempty"`
	Path     string `json:"path,omitempty"`
	Revision string `json:"revision,omitempty"`
	Commit   string `json:"commit,omitempty"`
	// Files counts those that hold at least one policy.
	Files     int               `json:"files"`
	Documents []json.RawMessage `json:"documents"`
	// Origins says where each document is in the repository.
	Origins []Origin `json:"origins,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	// NoPolicies is set where the operator has said that the cluster has none.
	NoPolicies    bool               `json:"noPolicies,omitempty"`
	KubeVersion   string             `json:"kubeVersion,omitempty"`
	FeatureGates  string             `json:"featureGates,omitempty"`
	HelmVersion   render.HelmVersion `json:"helmVersion,omitempty"`
	FailOnRebuild bool               `json:"failOnRebuild,omitempty"`
	Schemas       []render.Source    `json:"schemas,omitempty"`
	DefaultChart  render.Source      `json:"defaultChart,omitzero"`
	Observability map[string]any     `json:"observability,omitempty"`
	Error         string             `json:"error,omitempty"`
}

// Origin is the place of a document.
type Origin struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
}

// Response returns the bundle as a server sends it. It parses no more of an object than its type.
func (b Bundle) Response() (Response, error) {
	var objects []struct {
		Content json.RawMessage
		Origin
	}
	encoded, err := b.encoded()
	if err == nil {
		err = json.Unmarshal(encoded, &objects)
	}
	response := Response{
		RepoURL: b.Source.RepoURL, Path: b.Source.Path, Revision: b.Source.Revision, Commit: b.Source.Commit,
		Documents: []json.RawMessage{}, Notes: b.Notes, NoPolicies: len(objects) == 0,
		KubeVersion: b.KubeVersion, DefaultChart: b.DefaultChart, Observability: b.Observability,
		FeatureGates: b.FeatureGates, HelmVersion: b.HelmVersion, Schemas: b.Schemas, FailOnRebuild: b.FailOnRebuild,
	}
	files := map[string]bool{}
	for _, object := range objects {
		response.Documents = append(response.Documents, object.Content)
		response.Origins = append(response.Origins, object.Origin)
		if isPolicy(object.Content) {
			files[object.File] = true
		}
	}
	response.Files = len(files)
	return response, err
}

func isPolicy(document json.RawMessage) bool {
	var typed struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
	}
	_ = kjson.UnmarshalCaseSensitivePreserveInts(document, &typed) // What has no type is no policy.
	content := map[string]any{"apiVersion": typed.APIVersion, "kind": typed.Kind}
	return admission.KindOf(manifest.Object{Content: content}).IsPolicy()
}

// Bundle is the reverse of Bundle.Response.
func (r Response) Bundle(cluster string) (Bundle, error) {
	var found content
	for i, document := range r.Documents {
		origin := Origin{File: fmt.Sprintf("%s document %d", Route, i+1)}
		if i < len(r.Origins) {
			origin = r.Origins[i]
		}
		var value any
		if err := kjson.UnmarshalCaseSensitivePreserveInts(document, &value); err != nil {
			return Bundle{}, err
		}
		objects, err := manifest.Document{Value: value, Line: origin.Line}.Objects(origin.File)
		if err != nil {
			return Bundle{}, err
		}
		found.objects = append(found.objects, objects...)
	}
	var bundle Bundle
	if !r.NoPolicies {
		err := found.check("the answer")
		if err != nil {
			return Bundle{}, err
		}
		source := Source{Cluster: cluster, RepoURL: r.RepoURL, Path: r.Path, Revision: r.Revision, Commit: r.Commit}
		if bundle, err = New(source, found.objects); err != nil {
			return Bundle{}, err
		}
	}
	bundle.Notes, bundle.KubeVersion = r.Notes, r.KubeVersion
	bundle.DefaultChart, bundle.Observability = r.DefaultChart, r.Observability
	bundle.FeatureGates, bundle.HelmVersion, bundle.Schemas = r.FeatureGates, r.HelmVersion, r.Schemas
	bundle.FailOnRebuild = r.FailOnRebuild
	return bundle, nil
}
