package discover_test

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

func TestASubmoduleThatWouldBeDeployedIsNotTakenForEmpty(t *testing.T) {
	declaredBy := func(declaration string) result {
		snapshot, err := tree.Snapshot(map[string]tree.File{
			"apps/web.yaml": {Data: []byte(declaration)},
			"dir/a.yaml":    {Data: []byte(configMap("a"))},
			"dir/shared":    {Kind: tree.Submodule},
		})
		if err != nil {
			t.Fatal(err)
		}
		return find(t, nil, func(repo *layout.Repository) { repo.Files = snapshot })
	}
	flux := func(more string) string {
		return kustomization("web", "path: dir") + fluxSource("GitRepository", "flux-system", "ref: {branch: main}, url: '"+ownURL+"'"+more)
	}
	declaredBy(application("web", "path: dir")).env("web").sends("ConfigMap/a")
	declaredBy(application("web", "path: dir, directory: {recurse: true}")).fails("web", "dir/shared is a git submodule")
	declaredBy(flux("")).env("web").sends("ConfigMap/a")
	declaredBy(flux(", recurseSubmodules: true")).fails("web", "dir/shared is a git submodule")
}
