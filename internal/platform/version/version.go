// Package version says which signalbox this is, and which engines it was built with.
package version

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
)

// release is set by the linker; see the Makefile.
var release string

// Info describes this binary. An engine that is not linked has no version.
type Info struct {
	Version    string `json:"version"`
	Go         string `json:"go"`
	Platform   string `json:"platform"`
	Kubernetes string `json:"kubernetes,omitempty"`
	Kyverno    string `json:"kyverno,omitempty"`
	Helm       string `json:"helm,omitempty"`
	Kustomize  string `json:"kustomize,omitempty"`
}

// Read returns the description of this binary.
func Read() Info { return read() }

var read = sync.OnceValue(func() Info {
	modules := map[string]string{}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			modules[module.Path] = strings.TrimPrefix(module.Version, "v")
		}
	}
	return Info{
		Version:    cmp.Or(release, "dev"),
		Go:         strings.TrimPrefix(runtime.Version(), "go"),
		Platform:   runtime.GOOS + "/" + runtime.GOARCH,
		Kubernetes: modules["k8s.io/kubernetes"],
		Kyverno:    modules["github.com/kyverno/kyverno"],
		Helm:       modules["helm.sh/helm/v4"],
		Kustomize:  modules["sigs.k8s.io/kustomize/api"],
	}
})
