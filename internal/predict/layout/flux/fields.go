package flux

import (
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
)

// The schemas are those of Flux 2.9, with the fields that only its beta APIs had.
const (
	commonFields = "interval! timeout suspend dependsOn kubeConfig serviceAccountName targetNamespace " +
		"commonMetadata healthCheckExprs "
	patchFields     = "images patches patchesStrategicMerge patchesJson6902"
	referenceFields = "apiVersion kind name namespace"
	imageFields     = "name newName newTag digest"
	targetFields    = "group version kind name namespace labelSelector annotationSelector"
	actionFields    = "timeout strategy remediation crds serverSideApply disableHooks " +
		"disableWait disableWaitForJobs disableTakeOwnership " +
		"disableOpenAPIValidation disableSchemaValidation "
)

func kustomizationSchema() gitops.Schema {
	return gitops.Schema{Versions: []string{"v1", "v1beta2", "v1beta1"}, Strict: true, Fields: map[string]string{
		"spec": commonFields + patchFields + " sourceRef path prune! force wait " +
			"retryInterval deletionPolicy healthChecks ignore " +
			"namePrefix nameSuffix components ignoreMissingComponents buildMetadata decryption postBuild validation",
		"spec.sourceRef":                referenceFields,
		"spec.healthChecks":             referenceFields,
		"spec.dependsOn":                "name namespace readyExpr",
		"spec.commonMetadata":           "labels annotations",
		"spec.decryption":               "provider secretRef serviceAccountName",
		"spec.images":                   imageFields,
		"spec.patches":                  "patch target",
		"spec.patches.target":           targetFields,
		"spec.postBuild":                "substitute substituteFrom substituteStrategy",
		"spec.postBuild.substituteFrom": "kind name optional",
	}}
}

func releaseSchema() gitops.Schema {
	return gitops.Schema{Versions: []string{"v2", "v2beta2", "v2beta1"}, Strict: true, Fields: map[string]string{
		"spec": commonFields + "chart chartRef releaseName storageNamespace values " +
			"valuesFrom postRenderers postRenderStrategy " +
			"install upgrade test rollback uninstall driftDetection maxHistory persistentClient waitStrategy",
		"spec.chart": "metadata spec",
		"spec.chart.spec": "chart version sourceRef interval reconcileStrategy " +
			"valuesFiles valuesFile ignoreMissingValuesFiles verify",
		"spec.chart.spec.sourceRef": referenceFields,
		"spec.chartRef":             referenceFields,
		"spec.dependsOn":            "name namespace readyExpr",
		"spec.commonMetadata":       "labels annotations",
		"spec.valuesFrom":           "kind name valuesKey targetPath optional literal",
		"spec.install":              actionFields + "createNamespace replace skipCRDs",
		"spec.install.remediation":  "retries ignoreTestFailures remediateLastFailure",
		"spec.upgrade":              actionFields + "force preserveValues cleanupOnFail chartNameChangeStrategy",
		"spec.upgrade.remediation":  "retries ignoreTestFailures remediateLastFailure strategy",
		"spec.test":                 "enable timeout ignoreFailures filters",

		"spec.postRenderers":                          "kustomize",
		"spec.postRenderers.kustomize":                patchFields,
		"spec.postRenderers.kustomize.images":         imageFields,
		"spec.postRenderers.kustomize.patches":        "patch target",
		"spec.postRenderers.kustomize.patches.target": targetFields,
	}}
}

// sourceSchema has the fields of every kind of source that is read.
func sourceSchema() gitops.Schema {
	return gitops.Schema{Versions: []string{"v1", "v1beta2", "v1beta1"}, Strict: true, Fields: map[string]string{
		"spec": "url ref interval timeout suspend ignore include sparseCheckout " +
			"recurseSubmodules verify provider type insecure layerSelector " +
			"secretRef certSecretRef proxySecretRef serviceAccountName passCredentials accessFrom gitImplementation " +
			"chart version sourceRef reconcileStrategy valuesFiles valuesFile ignoreMissingValuesFiles",
		"spec.ref": "branch tag semver semverFilter name commit digest",
	}}
}

// review holds an object to its schema, and its durations to the form that every Flux CRD asks for.
func review(site *gitops.Site, object manifest.Object, schema gitops.Schema) {
	site.Review(object, schema)
	for _, field := range []string{"interval", "retryInterval", "timeout"} {
		value := manifest.Field(object.Content, "spec", field)
		text, _ := value.(string)
		_, err := time.ParseDuration(text)
		isMalformed := err != nil || strings.ContainsAny(text, "+-nuµ") || text == "0"
		if value != nil && !gitops.HasVariable(text) && isMalformed {
			const format = "spec.%s is not a duration; write it in ms, s, m or h, as in 1h30m"
			site.Oppose(finding.Deny, "duration", object, "spec."+field, format, field)
		}
	}
}
