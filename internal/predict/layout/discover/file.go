package discover

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/argocd"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
)

// file is one that may hold objects.
type file struct {
	name   string
	text   []byte
	budget *gitops.Budget
	// trusted, if set, is the commit that the change is for.
	trusted *tree.Tree
	// forDeployer says that it mentions a kind of Argo CD's or Flux's.
	forDeployer bool
	// mayBeInput says that it mentions a kind that a declaration can refer to.
	mayBeInput        bool
	skippedAsTemplate bool
	inChart           bool
	configuresArgo    bool

	once   sync.Once
	parsed []manifest.Object
	err    error
}

func containsAny(text []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

func mentionsDeclaration(text []byte) bool {
	forArgoCD := containsAny(text, argocd.Group+"/v1") && containsAny(text, "Application", "repoURL")
	return forArgoCD || containsAny(text, ".fluxcd.io/v", "fluxcd.controlplane.io/v")
}

// look keeps the text of a file that may hold objects, and parses one for a deployer.
func (f *file) look(files *tree.Tree) {
	data, err := files.ReadFile(f.name)
	if bytes.IndexByte(data, 0) >= 0 {
		data, err = wideText(f.name, data)
	}
	f.configuresArgo = argocd.MayHoldSettings(data)
	if f.err = err; !containsAny(data, "apiVersion") && !startsLines(data, "kind", "metadata") {
		return
	}
	f.text = data
	f.mayBeInput = containsAny(data, "ConfigMap", "Secret", "OnePasswordItem", flux.InputProvider, ".fluxcd.io/v")
	configures := containsAny(data, "AppProject", "argocd-cm", argocd.Group+"/secret-type")
	if f.forDeployer = mentionsDeclaration(data) || configures; f.forDeployer {
		_, _ = f.objects() // The error is kept.
	}
}

// wideText decodes UTF-16. Of text that cannot be decoded it returns enough to tell whether the file
// is meant for a cluster, and then an error too.
func wideText(name string, data []byte) ([]byte, error) {
	text, err := manifest.Text(data)
	if err == nil {
		return text, nil
	}
	if text = bytes.ReplaceAll(data, []byte{0}, nil); !containsAny(text, "apiVersion", "metadata") {
		return nil, nil
	}
	return text, fmt.Errorf("%s: %w", name, err)
}

// objects returns those that are meant for a cluster. They are shared: clone one to change it.
func (f *file) objects() ([]manifest.Object, error) {
	f.once.Do(func() {
		if f.err == nil {
			f.parsed, f.err = f.budget.Parse(func() ([]manifest.Object, error) {
				return parseLoosely(f.name, f.text, f.wasManifest)
			})
		}
	})
	return f.parsed, f.err
}

// parseLoosely passes over whatever is plainly not meant for a cluster, since nothing says that the file is.
func parseLoosely(name string, text []byte, wasManifest func() bool) ([]manifest.Object, error) {
	documents, err := manifest.Documents(name, text)
	// A file that is too large to read may be a manifest in any form.
	if err != nil && !looksLikeObject(text) && !wasManifest() && manifest.WithinLimits(name, text) == nil {
		return nil, nil
	}
	var objects []manifest.Object
	for _, document := range documents {
		content, _ := document.Value.(map[string]any)
		object := manifest.Object{Content: content}
		isWhole := content["apiVersion"] != nil && (content["metadata"] != nil || content["items"] != nil)
		// YAML ends a document at a line that is indented less than its first, which leaves only that one.
		isCutShort := object.APIVersion() != "" && len(content) == 1
		if !isWhole && !isCutShort && !document.IsDamaged() && !lacksMetadata(object) || isForTool(object) {
			continue
		}
		found, err := document.Objects(name)
		if err != nil {
			return nil, err
		}
		if strings.Contains(object.Name(), "{{") && !argocd.IsApplicationSet(object) {
			return nil, fmt.Errorf("%s: the name %q is an unrendered template; fill it in", name, object.Name())
		}
		objects = append(objects, found...)
	}
	return objects, err
}

// lacksMetadata tells an object whose metadata is lost or misspelt from a tool's settings, which need none.
func lacksMetadata(object manifest.Object) bool {
	isBuiltIn := slices.Contains([]string{"v1", "apps/v1", "batch/v1"}, object.APIVersion()) ||
		strings.HasSuffix(object.Group(), ".k8s.io")
	hasBody := object.Content["spec"] != nil || object.Content["data"] != nil
	return object.Kind() != "" && object.Content["metadata"] == nil && hasBody && (isBuiltIn || isForDeployer(object))
}

// wasManifest reports whether the file holds objects without the change. If it does not parse now,
// it is broken, and must not pass for deleted.
func (f *file) wasManifest() bool {
	if f.trusted == nil {
		return false
	}
	data, _ := f.trusted.ReadFile(f.name) // The change may have added it.
	never := func() bool { return false }
	objects, _ := f.budget.Parse(func() ([]manifest.Object, error) { return parseLoosely(f.name, data, never) })
	return len(objects) > 0
}

func looksLikeObject(text []byte) bool {
	return startsLines(text, "apiVersion", "metadata") || startsLines(text, "kind", "metadata")
}

// startsLines reports whether each key starts a line, as those of an object's top level do.
func startsLines(text []byte, keys ...string) bool {
	for line := range bytes.Lines(bytes.TrimPrefix(text, []byte("\uFEFF"))) {
		keys = slices.DeleteFunc(keys, func(key string) bool {
			return bytes.HasPrefix(line, []byte(key+":")) || bytes.HasPrefix(bytes.TrimLeft(line, " \t{"), []byte(`"`+key+`":`))
		})
	}
	return len(keys) == 0
}

// isTemplate reports whether a file that does not parse is for some tool to fill in. An
// ApplicationSet has such marks of its own.
func (f *file) isTemplate() bool {
	return containsAny(f.text, "{{", "{%", "<%") && !containsAny(f.text, "ApplicationSet") && !f.wasManifest()
}

// isForTool picks configuration that is shaped like an object but never sent to a cluster.
func isForTool(object manifest.Object) bool {
	switch group := object.Group(); group {
	case "skaffold", "backstage.io", "scaffolder.backstage.io", "eksctl.io", "kind.x-k8s.io",
		"k3d.io", "kubeadm.k8s.io", "kops.k8s.io", "kpt.dev",
		"kuttl.dev", "cli.kyverno.io", "chainsaw.kyverno.io", "test.gatekeeper.sh",
		"score.dev", "signalbox.dev", "meta.pkg.crossplane.io", "viaduct.ai":
		return true
	default:
		return strings.HasSuffix(group, ".config.k8s.io") || object.APIVersion() == "builtin" ||
			object.Annotations()["config.kubernetes.io/local-config"] == "true"
	}
}

// isDeclaration reports whether an object has a deployer deploy something.
func isDeclaration(object manifest.Object) bool {
	_, kind := intendedType(object)
	return kind != ""
}

// intendedType is that of the declaration that an object is, or looks like if its type is misspelt.
func intendedType(object manifest.Object) (group, kind string) {
	switch spec := manifest.Map(object.Content, "spec"); {
	case argocd.IsApplication(object), argocd.IsApplicationSet(object):
		return argocd.Group, object.Kind()
	case object.Group() == argocd.Group && spec["destination"] != nil:
		return argocd.Group, "Application"
	case object.Group() == argocd.Group && spec["generators"] != nil:
		return argocd.Group, "ApplicationSet"
	}
	return flux.IntendedType(object)
}

func isForDeployer(object manifest.Object) bool {
	// A HelmRelease that is no declaration is of Flux 1, and is judged as any other object.
	return isDeclaration(object) || argocd.Configures(object) || flux.Configures(object) && object.Kind() != "HelmRelease"
}
