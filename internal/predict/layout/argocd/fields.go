package argocd

import (
	"maps"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
)

// The schemas are those of Argo CD 3.6, in the places where a slip changes what is deployed.

func applicationSchema() gitops.Schema {
	fields := map[string]string{
		"spec": "project! source sources sourceHydrator destination " +
			"syncPolicy ignoreDifferences info revisionHistoryLimit",
		"spec.destination":          "name server namespace",
		"spec.syncPolicy":           "automated managedNamespaceMetadata retry syncOptions",
		"spec.syncPolicy.automated": "allowEmpty enabled prune selfHeal",

		"spec.syncPolicy.managedNamespaceMetadata": "labels annotations",
	}
	for _, source := range []string{"spec.source", "spec.sources"} {
		maps.Copy(fields, map[string]string{
			source: "name repoURL path chart targetRevision tagPrefix ref helm kustomize directory plugin",
			source + ".helm": "releaseName namespace valueFiles ignoreMissingValueFiles values valuesObject " +
				"parameters fileParameters " +
				"kubeVersion apiVersions skipCrds skipTests skipSchemaValidation version passCredentials",
			source + ".helm.parameters":     "name value forceString",
			source + ".helm.fileParameters": "name path",
			source + ".kustomize": "namespace namePrefix nameSuffix images replicas patches components " +
				"ignoreMissingComponents commonLabels forceCommonLabels labelWithoutSelector labelIncludeTemplates " +
				"commonAnnotations commonAnnotationsEnvsubst " +
				"forceCommonAnnotations kubeVersion apiVersions version",
			source + ".kustomize.patches": "path patch target options",
			source + ".directory":         "recurse include exclude disableExtensionFilter jsonnet",
			source + ".directory.jsonnet": "libs tlas extVars",
		})
	}
	return gitops.Schema{Versions: []string{"v1alpha1"}, Fields: fields}
}

// setSchema leaves the template's spec to the Applications that are made from it.
func setSchema() gitops.Schema {
	fields := map[string]string{
		"spec": "generators template templatePatch goTemplate goTemplateOptions syncPolicy strategy preservedFields " +
			"ignoreApplicationDifferences applyNestedSelectors",
		"spec.template":          "metadata spec",
		"spec.template.metadata": "name namespace labels annotations finalizers",
	}
	places := []string{"spec.generators", "spec.generators.matrix.generators", "spec.generators.merge.generators"}
	for _, at := range places {
		maps.Copy(fields, map[string]string{
			at: "list git clusters matrix merge scmProvider pullRequest " +
				"plugin clusterDecisionResource selector",
			at + ".selector":          "matchLabels matchExpressions",
			at + ".list":              "elements elementsYaml template",
			at + ".git":               "repoURL revision directories files pathParamPrefix requeueAfterSeconds values template",
			at + ".git.directories":   "path exclude",
			at + ".git.files":         "path exclude",
			at + ".clusters":          "selector flatList values template",
			at + ".clusters.selector": "matchLabels matchExpressions",
			at + ".matrix":            "generators template",
			at + ".merge":             "generators mergeKeys template",
		})
	}
	return gitops.Schema{Versions: []string{"v1alpha1"}, Fields: fields}
}

// review reports what would keep Argo CD from syncing an Application that can be rendered.
func (a *application) review(object manifest.Object) {
	const rule = "invalid-spec"
	a.Review(object, applicationSchema())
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
