package kinds

import (
	helm "github.com/fluxcd/helm-controller/api/v2"
	image "github.com/fluxcd/image-reflector-controller/api/v1"
	kustomize "github.com/fluxcd/kustomize-controller/api/v1"
	receiver "github.com/fluxcd/notification-controller/api/v1"
	notification "github.com/fluxcd/notification-controller/api/v1beta3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// retired are the fields that only Flux's beta versions have.
const retired = "patchesStrategicMerge patchesJson6902 validation valuesFile gitImplementation accessFrom"

// fluxKinds are those of Flux 2.9. Lists that grow with most releases, such as that of providers, are left open.
func fluxKinds() []kind {
	const notificationGroup, imageGroup = "notification.toolkit.fluxcd.io", "image.toolkit.fluxcd.io"
	v1 := []string{"v1", "v1beta2", "v1beta1"}
	v1beta3 := []string{"v1beta3", "v1beta2", "v1beta1"}
	return append(sourceKinds(v1), []kind{
		{"kustomize.toolkit.fluxcd.io", "Kustomization", v1, typed[kustomize.KustomizationSpec], kustomizationRules()},
		{
			"helm.toolkit.fluxcd.io", "HelmRelease", []string{"v2", "v2beta2", "v2beta1"},
			typed[helm.HelmReleaseSpec], releaseRules(),
		},
		{notificationGroup, "Provider", v1beta3, typed[notification.ProviderSpec], nil},
		{notificationGroup, "Receiver", v1, typed[receiver.ReceiverSpec], nil},
		{notificationGroup, "Alert", v1beta3, typed[notification.AlertSpec], map[string]rule{
			"eventSeverity": byDefault("info", oneOf("info error")),
		}},
		{imageGroup, "ImageRepository", v1, typed[image.ImageRepositorySpec], map[string]rule{
			"": requiring("image", "interval"),
		}},
		{imageGroup, "ImagePolicy", v1, typed[image.ImagePolicySpec], map[string]rule{
			"digestReflectionPolicy":    byDefault("Never", oneOf("Always IfNotPresent Never")),
			"filterTags":                requiring(),
			"policy.alphabetical.order": byDefault("asc", oneOf("asc desc")),
			"policy.numerical.order":    byDefault("asc", oneOf("asc desc")),
		}},
		{imageGroup, "ImageUpdateAutomation", v1, automationSpec, map[string]rule{
			"sourceRef.kind": byDefault("GitRepository"),
		}},
	}...)
}

func kustomizationRules() map[string]rule {
	return map[string]rule{
		"buildMetadata":                 oneOf("originAnnotations transformerAnnotations"),
		"decryption.provider":           oneOf("sops"),
		"deletionPolicy":                oneOf("MirrorPrune Delete WaitForTermination Orphan"),
		"force":                         byDefault(false),
		"kubeConfig":                    either("configMapRef", "secretRef"),
		"postBuild.substituteFrom.kind": oneOf("Secret ConfigMap"),
		"postBuild.substituteStrategy":  oneOf("WithVariables Always"),
		"sourceRef.kind":                oneOf("GitRepository OCIRepository Bucket ExternalArtifact"),
	}
}

func releaseRules() map[string]rule {
	crds, strategy := oneOf("Skip Create CreateReplace"), oneOf("RemediateOnFailure RetryOnFailure")
	switchable := oneOf("enabled disabled auto")
	return map[string]rule{
		"":                                either("chart", "chartRef"),
		"chart.spec.reconcileStrategy":    byDefault("ChartVersion", oneOf("ChartVersion Revision")),
		"chart.spec.sourceRef":            requiring("kind", "name"),
		"chart.spec.sourceRef.kind":       oneOf("HelmRepository GitRepository Bucket"),
		"chart.spec.verify.provider":      byDefault("cosign"),
		"chart.spec.version":              byDefault("*"),
		"chartRef.kind":                   oneOf("OCIRepository HelmChart ExternalArtifact"),
		"driftDetection.mode":             oneOf("enabled warn disabled"),
		"install.crds":                    crds,
		"install.strategy.name":           strategy,
		"kubeConfig":                      either("configMapRef", "secretRef"),
		"postRenderStrategy":              oneOf("nohooks combined separate"),
		"rollback.serverSideApply":        switchable,
		"uninstall.deletionPropagation":   byDefault("background", oneOf("background foreground orphan")),
		"upgrade.chartNameChangeStrategy": oneOf("InPlaceUpdate Reinstall"),
		"upgrade.crds":                    crds,
		"upgrade.remediation.strategy":    oneOf("rollback uninstall"),
		"upgrade.serverSideApply":         switchable,
		"upgrade.strategy.name":           strategy,
		"valuesFrom.kind":                 oneOf("Secret ConfigMap"),
		"waitStrategy.name":               oneOf("poller legacy"),
	}
}

// The API modules of the rest ask for a newer kube-openapi than Kubernetes has.

func sourceKinds(versions []string) []kind {
	const group = "source.toolkit.fluxcd.io"
	const common = "interval!:duration timeout:duration suspend:bool provider serviceAccountName ignore"
	name := fields("name!")
	verify := fields("provider! secretRef", name, "trustedRootSecretRef", name,
		"matchOIDCIdentity", listOf("issuer! subject!"))
	spec := func(parts ...any) func() node { return func() node { return fields(parts...) } }
	withLogins := func(parts ...any) func() node {
		return spec(append(parts, "secretRef", name, "certSecretRef", name, "proxySecretRef", name)...)
	}
	return []kind{
		{group, "GitRepository", versions, spec(
			common, "url! recurseSubmodules:bool sparseCheckout:list ref", gitReference(),
			"secretRef", name, "proxySecretRef", name, "verify", fields("mode secretRef!", name),
			"include", listOf("fromPath toPath repository!", name),
		), map[string]rule{"url": matching("^(http|https|ssh)://")}},
		{group, "OCIRepository", versions, withLogins(
			common, "url! insecure:bool ref", fields("tag digest semver semverFilter"),
			"layerSelector", fields("mediaType operation"), "verify", verify,
		), map[string]rule{
			"url": matching("^oci://"), "layerSelector.operation": oneOf("extract copy"), "verify.provider": byDefault("cosign"),
		}},
		{group, "Bucket", versions, withLogins(
			common, "bucketName! endpoint! insecure:bool prefix region",
			"sts", fields("endpoint! provider! secretRef", name, "certSecretRef", name),
		), nil},
		{group, "HelmRepository", versions, spec(
			"url! type interval:duration timeout:duration suspend:bool provider insecure:bool passCredentials:bool",
			"secretRef", name, "certSecretRef", name, "accessFrom", fields("namespaceSelectors!", listOf("matchLabels:map")),
		), map[string]rule{"url": matching("^(http|https|oci)://"), "type": oneOf("default oci")}},
		{group, "HelmChart", versions, spec(
			"chart! version interval!:duration suspend:bool reconcileStrategy valuesFiles:list ignoreMissingValuesFiles:bool",
			"sourceRef!", fields("apiVersion kind! name!"), "verify", verify,
		), map[string]rule{
			"reconcileStrategy": oneOf("ChartVersion Revision"), "verify.provider": byDefault("cosign"),
			"sourceRef.kind": oneOf("HelmRepository GitRepository Bucket"),
		}},
		{group, "ExternalArtifact", versions[:1], spec("sourceRef", objectReference()), nil},
	}
}

func gitReference() node { return fields("branch tag semver name commit") }

func objectReference() node { return fields("apiVersion kind! name! namespace") }

func automationSpec() node {
	commit := fields("messageTemplate messageTemplateValues:map author!", fields("name email!"),
		"signingKey", fields("type secretRef!", fields("name!")))
	git := fields("checkout", fields("ref!", gitReference()), "commit!", commit,
		"push", fields("branch refspec options:map"))
	return fields(
		"interval!:duration suspend:bool sourceRef!", objectReference(), "update", fields("path strategy"),
		"policySelector", typed[metav1.LabelSelector](), "git", git,
	)
}
