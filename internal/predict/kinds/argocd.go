package kinds

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const argoGroup = "argoproj.io"

// argoKinds are those of Argo CD 3.6, whose API is no module of its own.
func argoKinds() []kind {
	versions := []string{"v1alpha1"}
	return []kind{
		{argoGroup, "Application", versions, applicationSpec, nil},
		{argoGroup, "AppProject", versions, projectSpec, nil},
		{argoGroup, "ApplicationSet", versions, setSpec, map[string]rule{
			"syncPolicy.applicationsSync": oneOf("create-only create-update create-delete sync"),
		}},
	}
}

func applicationSpec() node {
	source := fields(append(tools(), "repoURL! name path chart targetRevision tagPrefix ref")...)
	return fields(
		"project! revisionHistoryLimit:int destination!", fields("name server namespace"),
		"source", source, "sources", list(source), "info", listOf("name! value!"),
		"ignoreDifferences", listOf(
			"group kind! name namespace jsonPointers:list jqPathExpressions:list managedFieldsManagers:list"),
		"sourceHydrator", fields(
			"drySource!", fields(append(tools(), "repoURL! targetRevision! path!")...),
			"syncSource!", fields("repoURL targetBranch! path!"), "hydrateTo", fields("targetBranch!"),
		),
		"syncPolicy", fields(
			"syncOptions:list automated", fields("enabled:bool prune:bool selfHeal:bool allowEmpty:bool"),
			"managedNamespaceMetadata", fields("labels:map annotations:map"),
			"retry", fields("limit:int refresh:bool backoff", fields("duration factor:int maxDuration")),
		),
	)
}

// tools are the fields by which a source says how it is rendered.
func tools() []any {
	variables := listOf("name! value! code:bool")
	return []any{
		"helm", fields(
			"releaseName namespace version kubeVersion apiVersions:list valueFiles:list ignoreMissingValueFiles:bool",
			"values skipCrds:bool skipTests:bool skipSchemaValidation:bool passCredentials:bool",
			"valuesObject", node{"type": "object"},
			"parameters", listOf("name value forceString:bool"), "fileParameters", listOf("name path"),
		),
		"kustomize", fields(
			"namespace namePrefix nameSuffix version kubeVersion apiVersions:list images:list components:list",
			"ignoreMissingComponents:bool commonLabels:map forceCommonLabels:bool labelWithoutSelector:bool",
			"labelIncludeTemplates:bool commonAnnotations:map commonAnnotationsEnvsubst:bool forceCommonAnnotations:bool",
			"replicas", listOf("name! count!:any"),
			"patches", listOf("path patch options", typed[map[string]bool](),
				"target", fields("group version kind name namespace labelSelector annotationSelector")),
		),
		"directory", fields(
			"recurse:bool include exclude disableExtensionFilter:bool",
			"jsonnet", fields("libs:list tlas", variables, "extVars", variables),
		),
		"plugin", fields("name env", listOf("name! value!"), "parameters", listOf("name string array:list map:map")),
	}
}

func projectSpec() node {
	clusterKinds, namespacedKinds := listOf("group! kind! name"), listOf("group! kind!")
	return fields(
		"description sourceRepos:list sourceNamespaces:list permitOnlyProjectScopedClusters:bool sourceIntegrity:any",
		"destinations", listOf("name server namespace"),
		"destinationServiceAccounts", listOf("server! namespace defaultServiceAccount!"),
		"clusterResourceWhitelist", clusterKinds, "clusterResourceBlacklist", clusterKinds,
		"namespaceResourceWhitelist", namespacedKinds, "namespaceResourceBlacklist", namespacedKinds,
		"orphanedResources", fields("warn:bool ignore", listOf("group kind name")), "signatureKeys", listOf("keyID!"),
		"roles", listOf("name! description policies:list groups:list jwtTokens", listOf("id iat!:int exp:int")),
		"syncWindows", listOf(
			"kind schedule duration timeZone description applications:list namespaces:list clusters:list",
			"manualSync:bool andOperator:bool syncOverrun:bool"),
	)
}

func setSpec() node {
	template := fields(
		"metadata!", fields("name namespace labels:map annotations:map finalizers:list"), "spec!", applicationSpec())
	// A generator's own template, and a generator below the second level, are judged by what they generate.
	inner := list(generator("matrix:any merge:any"))
	outer := generator(
		"matrix", fields("template:any generators!", inner),
		"merge", fields("template:any mergeKeys!:list generators!", inner),
	)
	steps := listOf("maxUpdate:any matchExpressions", listOf("key operator values:list"))
	return fields(
		"generators!", list(outer), "template!", template,
		"templatePatch goTemplate:bool goTemplateOptions:list applyNestedSelectors:bool",
		"syncPolicy", fields("applicationsSync preserveResourcesOnDeletion:bool"),
		"preservedFields", fields("labels:list annotations:list"),
		"ignoreApplicationDifferences", listOf("name jsonPointers:list jqPathExpressions:list"),
		"strategy", fields("type deletionOrder rollingSync", fields("steps", steps)),
	)
}

func generator(combining ...any) node {
	selector, paths := typed[metav1.LabelSelector](), listOf("path! exclude:bool")
	return fields(append(combining,
		"scmProvider:any pullRequest:any plugin:any clusterDecisionResource:any selector", selector,
		"list", fields("template:any elementsYaml elements", list(anything())),
		"clusters", fields("template:any values:map flatList:bool selector", selector),
		"git", fields("template:any values:map repoURL! revision! pathParamPrefix requeueAfterSeconds:int",
			"directories", paths, "files", paths),
	)...)
}
