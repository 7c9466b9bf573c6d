package kinds

import (
	"github.com/fluxcd/pkg/apis/kustomize"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// extensionKinds are those of Flux's source-watcher and of Flux Operator 0.55.
func extensionKinds() []kind {
	const operatorGroup = "fluxcd.controlplane.io"
	v1 := []string{"v1"}
	return []kind{
		{"source.extensions.fluxcd.io", "ArtifactGenerator", []string{"v1beta1"}, artifactsSpec, nil},
		{operatorGroup, "ResourceSet", v1, resourceSetSpec, map[string]rule{"inputStrategy.name": oneOf("Flatten Permute")}},
		{operatorGroup, "ResourceSetInputProvider", v1, inputProviderSpec, nil},
		{operatorGroup, "FluxInstance", v1, instanceSpec, map[string]rule{
			"sync.kind": oneOf("GitRepository OCIRepository Bucket"),
		}},
	}
}

func commonMetadata() node { return fields("labels:map annotations:map") }

func artifactsSpec() node {
	return fields(
		"pathPattern commonMetadata", commonMetadata(), "sources!", listOf("alias! kind! name! namespace"),
		"artifacts!", listOf("name! revision originRevision copy!", listOf("from! to! strategy exclude:list")),
	)
}

func resourceSetSpec() node {
	objects := list(node{"type": "object"})
	return fields(
		"resourcesTemplate serviceAccountName wait:bool resources", objects, "inputs", objects,
		"commonMetadata", commonMetadata(), "inputStrategy", fields("name! includeEmptyProviders:bool"),
		"inputsFrom", listOf("apiVersion kind name selector", typed[metav1.LabelSelector]()),
		"dependsOn", listOf("apiVersion! kind! name! namespace ready:bool readyExpr"),
		"steps", listOf("name! timeout resourcesTemplate resources", objects),
	)
}

func inputProviderSpec() node {
	name := fields("name!")
	return fields(
		"type! url insecure:bool serviceAccountName secretRef", name, "certSecretRef", name,
		"defaultValues", node{"type": "object"}, "schedule", listOf("cron! timeZone window"), "skip", fields("labels:list"),
		"filter", fields("includeBranch excludeBranch includeTag excludeTag includeEnvironment excludeEnvironment",
			"labels:list limit:int semver"),
	)
}

func instanceSpec() node {
	return fields(
		"components:list migrateResources:bool wait:bool commonMetadata", commonMetadata(),
		"distribution!", fields("version! registry! variant artifact artifactPullSecret imagePullSecret"),
		"cluster", fields(
			"type size domain multitenant:bool networkPolicy:bool multitenantWorkloadIdentity:bool",
			"objectLevelWorkloadIdentity:bool tenantDefaultServiceAccount tenantDefaultDecryptionServiceAccount",
			"tenantDefaultKubeConfigServiceAccount"),
		"kustomize", fields("patches", typed[[]kustomize.Patch]()),
		"sharding", fields("key storage shards!:list"), "storage", fields("class! size!"),
		"sync", fields("kind! url! ref! path! name interval provider pullSecret"),
	)
}
