package discover

import (
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

const openShiftMark = ".openshift.io/"

// openShiftKinds come with OpenShift, in v1, and are what charts ask for to tell one.
var openShiftKinds = map[string]string{
	"apps.openshift.io":                 "DeploymentConfig",
	"build.openshift.io":                "BuildConfig",
	"console.openshift.io":              "ConsoleLink",
	"config.openshift.io":               "ClusterVersion",
	"image.openshift.io":                "ImageStream",
	"machineconfiguration.openshift.io": "MachineConfig",
	"operator.openshift.io":             "IngressController",
	"project.openshift.io":              "Project",
	"route.openshift.io":                "Route",
	"security.openshift.io":             "SecurityContextConstraints",
	"user.openshift.io":                 "Group",
}

func needsOpenShift(object manifest.Object) bool {
	return openShiftKinds[object.Group()] != ""
}

func (s *scan) mentionsOpenShift() bool {
	return slices.ContainsFunc(s.files, func(f *file) bool { return containsAny(f.text, openShiftMark) })
}

func openShiftAPIs() []string {
	var apis []string
	for group, kind := range openShiftKinds {
		apis = append(apis, group+"/v1", group+"/v1/"+kind)
	}
	return apis
}
