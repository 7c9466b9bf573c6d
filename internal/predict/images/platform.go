package images

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// offer is the platforms that an image is built for. It is empty if the image does not say.
type offer struct {
	platforms []admission.Platform
	isIndex   bool
}

// below returns the question for something that a reply names by its digest.
func below(reply admission.Reply, part admission.Part, digest string) admission.Question {
	return admission.Question{Repository: reply.Repository, Part: part, Name: digest}
}

func isIndex(reply admission.Reply) bool { return types.MediaType(reply.MediaType).IsIndex() }

// offerOfIndex takes an entry with no platform to run anywhere, as a container runtime does.
func offerOfIndex(data []byte) offer {
	var index v1.IndexManifest
	if json.Unmarshal(data, &index) != nil {
		return offer{}
	}
	found := offer{isIndex: true}
	for _, entry := range index.Manifests {
		switch platform := entry.Platform; {
		case platform == nil:
			return offer{}
		case platform.OS != "unknown": // BuildKit lists its attestations so.
			found.platforms = append(found.platforms, platformOf(platform.OS, platform.Architecture))
		}
	}
	return found
}

// configOf returns the digest of an image's configuration, or "".
func configOf(data []byte) string {
	var image v1.Manifest
	if json.Unmarshal(data, &image) != nil || !image.Config.MediaType.IsConfig() {
		return ""
	}
	return image.Config.Digest.String()
}

func offerOfConfig(data []byte) offer {
	var platform admission.Platform
	if json.Unmarshal(data, &platform) != nil {
		return offer{}
	}
	return offer{platforms: []admission.Platform{platformOf(platform.OS, platform.Architecture)}}
}

// architectures has the names that runtimes take for those of nodes.
var architectures = map[string]string{"x86_64": "amd64", "x86-64": "amd64", "aarch64": "arm64", "i386": "386"}

func platformOf(os, architecture string) admission.Platform {
	return admission.Platform{OS: os, Architecture: cmp.Or(architectures[architecture], architecture)}
}

// narrower is the 32-bit architecture that containerd falls back on.
var narrower = map[string]string{"amd64": "386", "arm64": "arm"}

// suits reports whether some node of these platforms can run the image.
func (o offer) suits(nodes []admission.Platform) bool {
	agree := func(a, b string) bool { return a == "" || b == "" || a == b }
	return len(o.platforms) == 0 || slices.ContainsFunc(nodes, func(node admission.Platform) bool {
		return slices.ContainsFunc(o.platforms, func(built admission.Platform) bool {
			return agree(node.OS, built.OS) &&
				(agree(node.Architecture, built.Architecture) || narrower[node.Architecture] == built.Architecture)
		})
	})
}

func spell(platforms []admission.Platform) []string {
	names := make([]string, len(platforms))
	for i, platform := range platforms {
		names[i] = strings.Trim(platform.OS+"/"+platform.Architecture, "/")
	}
	slices.Sort(names)
	return slices.Compact(names)
}
