package installed

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

var (
	apiServerPattern = lazy.Regexp(`(?i)api[-_]?server`)
	gatesPattern     = lazy.Regexp(`feature-gates["']?(?:[:=]\s*|\s+value: )["']?((?:\w+=(?i:true|false),? ?)+)`)
)

// Gates finds the API server's --feature-gates in the settings of Talos, kubeadm, k3s, RKE2 and k0s.
// Those are often templates, so they are read as lines.
func Gates(files *tree.Tree) []Sign[string] {
	var signs []Sign[string]
	// Discovery reports a tree that cannot be read.
	_ = files.Walk(".", func(name string, entry tree.Entry) error {
		if slices.Contains([]string{"node_modules", "vendor", "testdata", ".github"}, entry.Name) {
			return fs.SkipDir
		}
		if entry.Kind == tree.Regular && mayInstall(strings.ToLower(name)) {
			data, _ := files.ReadFile(name)
			text, _ := manifest.Text(data)
			for document := range strings.SplitSeq(string(text), "\n---") {
				for _, gates := range gatesIn(document) {
					signs = append(signs, Sign[string]{name, gates})
				}
			}
		}
		return nil
	})
	return signs
}

// mayInstall goes by a file's path, since reading every file would cost more than the rest of a check.
func mayInstall(name string) bool {
	hints := []string{"talos", "talconfig", "kubeadm", "k3s", "rke2", "k0s", "machineconfig", "controlplane", "apiserver"}
	holds := func(text string, parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
	}
	return holds(path.Base(name), ".yaml", ".yml", ".tf") && holds(name, hints...)
}

// gatesIn returns the lists of gates that lie in the API server's own document, or below a key that names it.
func gatesIn(text string) (found []string) {
	if !strings.Contains(text, "feature-gates") {
		return nil
	}
	lines := strings.Split(text+"\n", "\n")
	// within is the indentation of the API server's key, or -1 outside it.
	within := -1
	isOwn := strings.Contains(text, "kind: KubeAPIServerConfig")
	for i, line := range lines[:len(lines)-1] {
		content := strings.TrimLeft(line, " -")
		indent := len(line) - len(content)
		if content == "" || content[0] == '#' {
			continue
		}
		if key, _, _ := strings.Cut(content, ":"); indent <= within || within < 0 {
			if within = -1; apiServerPattern().MatchString(key) {
				within = indent
			}
		}
		if within < 0 && !isOwn || !strings.Contains(line, "feature-gates") {
			continue
		}
		if match := gatesPattern().FindStringSubmatch(line + "\n" + lines[i+1]); match != nil {
			if gates, err := admission.ParseGates(strings.TrimRight(match[1], ", ")); err == nil {
				found = append(found, gates.String())
			}
		}
	}
	return found
}
