package e2e

import (
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

// LiveValues is the values file of the environment prod-1/live in AppFiles.
const LiveValues = "prod-1/live/values.yaml"

// Image is a change that gives prod-1/live an image tag. PolicyFiles refuse "latest".
func Image(tag string) githubtest.Files {
	return githubtest.Files{LiveValues: fmt.Sprintf("replicas: 2\ntag: %q\n", tag)}
}

// AppFiles are a small gitops-<app> repository with its own chart, which PolicyFiles admit.
func AppFiles() githubtest.Files {
	return githubtest.Files{
		"cicd.yaml":                "deploy:\n  chart:\n    path: chart\n",
		"chart/Chart.yaml":         "apiVersion: v2\nname: app\nversion: 1.0.0\n",
		"chart/values.yaml":        "replicas: 1\ntag: \"1.0\"\n",
		LiveValues:                 Image("1.0")[LiveValues],
		"prod-1/stage/values.yaml": "replicas: 1\n",
		"chart/templates/deployment.yaml": `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      containers:
        - name: app
          image: "registry.example.com/{{ .Release.Name }}:{{ .Values.tag }}"
`,
	}
}

// PolicyPassword is in a Secret beside the policies, and must never be seen elsewhere.
const PolicyPassword = "correct-horse-battery"

// PolicyFiles are a gitops-<cluster> repository whose policy pinned-images refuses the tag "latest".
// The action is Deny, Warn or Audit.
func PolicyFiles(action string) githubtest.Files {
	return githubtest.Files{
		"30-policy/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: registry, namespace: default}\n" +
			"stringData: {password: " + PolicyPassword + "}\n",
		"30-policy/pinned-images.yaml": `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: pinned-images
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}
  validations:
    - expression: object.spec.template.spec.containers.all(c, !c.image.endsWith(':latest'))
      message: pin the image to a version
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: pinned-images
spec:
  policyName: pinned-images
  validationActions: [` + action + "]\n",
	}
}
