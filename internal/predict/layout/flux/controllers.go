package flux

import (
	"bytes"
	"cmp"
	"path"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/settings"
)

// Controllers are the Flux controllers of one cluster in one commit.
type Controllers struct {
	settings.Flux
	// syncName is that of the source which the cluster syncs from, if it is not System.
	syncName string
	// showsStrictness says that a version or a flag tells what an unset variable does.
	showsStrictness bool
	// artifacts keeps the trees made for the cluster's sources, so that each is listed once.
	artifacts sync.Map
}

// NewControllers adds to the repository's settings the flags and versions that it finds in a
// cluster's flux-system directory. They are read as text, since they are often patches on a stub.
func NewControllers(s settings.Flux, files *tree.Tree, clusterDir string) *Controllers {
	c := &Controllers{Flux: s}
	dir := path.Join(clusterDir, System)
	entries, _ := files.ReadDir(dir) // Most repositories have none.
	for _, entry := range entries {
		data, _ := files.ReadFile(path.Join(dir, entry.Name)) // Rendering reports one that cannot be read.
		c.Read(data)
	}
	return c
}

// Read takes the flags and the versions in the controllers' manifests, or in a patch of them.
func (c *Controllers) Read(text []byte) {
	for line := range bytes.Lines(text) {
		line, _, _ = bytes.Cut(line, []byte("#"))
		if bytes.Contains(line, []byte("--")) || bytes.Contains(line, []byte("-controller:v")) {
			c.read(string(line))
		}
	}
}

func (c *Controllers) read(line string) {
	separates := func(r rune) bool { return strings.ContainsRune(" \t\r\n\"',[]{}", r) }
	for _, word := range strings.FieldsFunc(line, separates) {
		switch name, value, _ := strings.Cut(strings.TrimPrefix(word, "--feature-gates="), "="); name {
		case "--default-service-account":
			c.DefaultServiceAccount = cmp.Or(c.DefaultServiceAccount, value)
		case "--no-cross-namespace-refs":
			c.NoCrossNamespaceRefs = c.NoCrossNamespaceRefs || value != "false"
		case "--sops-age-secret":
			c.GlobalDecryption = true
		case "StrictPostBuildSubstitutions":
			c.LenientSubstitution, c.showsStrictness = value == "false", true
		case "UseHelm3Defaults":
			c.Helm3Defaults = value == "true"
		default:
			if version := versionOf(word, "kustomize-controller"); version != nil {
				c.LenientSubstitution, c.showsStrictness = c.LenientSubstitution || isOlder(version, 9), true
			}
			if version := versionOf(word, "helm-controller"); version != nil {
				c.Helm3Defaults = c.Helm3Defaults || isOlder(version, 5)
			}
		}
	}
}

// versionOf returns nil unless a word is the controller's image at a version.
func versionOf(word, controller string) *semver.Version {
	_, tag, _ := strings.Cut(word, "/"+controller+":")
	tag, _, _ = strings.Cut(tag, "@")
	version, _ := semver.NewVersion(tag)
	return version
}

// isOlder reports whether a version is before 1.minor.
func isOlder(version *semver.Version, minor uint64) bool {
	return version.Major() == 0 || version.Major() == 1 && version.Minor() < minor
}

// artifact returns the tree that was made for a key, and makes it the first time.
func (c *Controllers) artifact(key any, build func() (*derived, error)) (*derived, error) {
	once, _ := c.artifacts.LoadOrStore(key, sync.OnceValues(build))
	return once.(func() (*derived, error))()
}
