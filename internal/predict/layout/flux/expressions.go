package flux

import (
	"fmt"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/parser"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
)

// opposeExpressions refuses a declaration with CEL that does not parse, at which Flux gives up on it.
func opposeExpressions(site *gitops.Site, object manifest.Object) {
	check := func(list string, fields ...string) {
		for i, entry := range manifest.Maps(object.Content, "spec", list) {
			for _, name := range fields {
				if why := whyUnparsed(manifest.String(entry, name)); why != "" {
					field := fmt.Sprintf("spec.%s[%d].%s", list, i, name)
					site.Oppose(finding.Deny, "expression", object, field, "%s is not valid CEL (%s); correct it", field, why)
				}
			}
		}
	}
	check("healthCheckExprs", "current", "inProgress", "failed")
	check("dependsOn", "readyExpr")
}

func whyUnparsed(expression string) string {
	if expression == "" || gitops.HasVariable(expression) {
		return ""
	}
	cel, _ := parser.NewParser(parser.EnableOptionalSyntax(true)) // The option is valid.
	if _, problems := cel.Parse(common.NewTextSource(expression)); len(problems.GetErrors()) > 0 {
		return problems.GetErrors()[0].Message
	}
	return ""
}
