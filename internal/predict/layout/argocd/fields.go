package argocd

import (
	"fmt"
	"strings"

	"github.com/itchyny/gojq"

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
	for i, ignored := range manifest.Maps(object.Content, "spec", "ignoreDifferences") {
		for _, expression := range manifest.Strings(ignored, "jqPathExpressions") {
			if _, err := gojq.Parse("del(" + expression + ")"); err != nil {
				const format = "Argo CD compares nothing while the jq expression %q does not parse; correct it"
				a.Oppose(finding.Deny, rule, object, fmt.Sprintf("spec.ignoreDifferences[%d]", i), format, expression)
			}
		}
	}
	for _, s := range a.spec.sources() {
		switch {
		case s.Chart != "" && s.TargetRevision == "":
			const format = "Argo CD refuses the chart %s without a targetRevision; add its version"
			a.Oppose(finding.Deny, rule, object, "spec.source", format, s.Chart)
		case strings.HasPrefix(s.Path, "/") && s.Chart == "":
			const format = "Argo CD refuses the path %s, which is absolute; remove the leading slash, or write . for the root"
			a.Oppose(finding.Deny, "path", object, "spec.source", format, s.Path)
		case s.Path == "" && s.Chart == "" && a.spec.Hydrator.DrySource == nil && (s.Ref == "" || len(a.spec.Sources) == 0):
			const message = "Argo CD refuses a source with neither a path nor a chart; for the repository's root, write path: ."
			a.Oppose(finding.Deny, rule, object, "spec.source", message)
		}
	}
}
