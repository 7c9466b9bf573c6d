package argocd

import (
	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// review reports what would keep Argo CD from syncing an Application that can be rendered.
func (a *application) review(object manifest.Object) {
	const rule = "invalid-spec"
	a.Review(object)
	switch target := a.spec.Destination; {
	case target.Name != "" && target.Server != "":
		const message = "Argo CD refuses a destination with both a name and a server; keep one"
		a.Oppose(finding.Deny, rule, object, "spec.destination", message)
	case target.Name == "" && target.Server == "":
		a.Lacks(object, "spec.destination.server or name")
	}
	for _, s := range a.spec.sources() {
		switch {
		case s.Chart != "" && s.TargetRevision == "":
			const format = "Argo CD refuses the chart %s without a targetRevision; add its version"
			a.Oppose(finding.Deny, rule, object, "spec.source", format, s.Chart)
		case s.Path == "" && s.Chart == "" && a.spec.Hydrator.DrySource == nil && (s.Ref == "" || len(a.spec.Sources) == 0):
			const message = "Argo CD refuses a source with neither a path nor a chart; for the repository's root, write path: ."
			a.Oppose(finding.Deny, rule, object, "spec.source", message)
		}
	}
}
