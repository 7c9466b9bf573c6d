package policyvalidation

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

func TestWhichPushesOutdateAResult(t *testing.T) {
	with := func(names ...string) *tree.Tree {
		files := map[string]string{"values.yaml": "", "app.yaml": "", "patch.txt": "", "main.go": ""}
		for _, name := range names {
			files[name] = "edited"
		}
		return tree.Of(files)
	}
	nothingDeployed, skipped := predict.Result{}, predict.Result{Clusters: []string{"prod"}}
	judged := skipped
	judged.Environments = make([]report.Environment, 1)
	judged.Reads = tree.Reads{{Aspect: tree.ReadContent, Path: "values.yaml"}}
	for name, tc := range map[string]struct {
		result  predict.Result
		changed []string
		pushed  string
		want    bool
	}{
		"code, where nothing is deployed":       {nothingDeployed, []string{"patch.txt"}, "main.go", false},
		"a manifest, where nothing is deployed": {nothingDeployed, []string{"patch.txt"}, "app.yaml", true},
		"a first environment":                   {nothingDeployed, []string{"patch.txt"}, "new/app.json", true},
		"anything, after a skip":                {skipped, []string{"patch.txt"}, "main.go", true},
		"what was read":                         {judged, []string{"values.yaml"}, "values.yaml", true},
		"what was not":                          {judged, []string{"values.yaml"}, "app.yaml", false},
		"what could use an idle file":           {judged, []string{"values.yaml", "patch.txt"}, "app.yaml", true},
	} {
		tip := with()
		reads, all := basisOf(tc.result, predict.Change{Base: tip, Tip: tip, Head: with(tc.changed...)})
		if got := all || tip.Digest(reads) != with(tc.pushed).Digest(reads); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
