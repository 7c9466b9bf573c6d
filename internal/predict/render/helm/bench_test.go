package helm_test

import (
	"path/filepath"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/helm"
)

func BenchmarkOneReleaseOfALoadedChart(b *testing.B) {
	example, err := tree.Dir(filepath.Join(testenv.Root(), "examples", "gitops-shop"))
	if err != nil {
		b.Fatal(err)
	}
	engines := render.Engines{helm.Engine()}
	request := render.HelmRequest{Chart: render.Source{Path: "chart"}, ReleaseName: "shop", Values: layers("{appName: shop, team: storefront}")}
	for b.Loop() {
		if _, err := render.Helm.Run(b.Context(), engines, render.Scope{Files: example}, request); err != nil {
			b.Fatal(err)
		}
	}
}
