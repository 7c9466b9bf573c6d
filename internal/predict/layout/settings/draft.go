package settings

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

const maxCommentBytes = 160

const (
	draftHead = `# What signalbox checks in this repository. A pull request is checked by the version of this file
# on its base branch.
version: %d

# An entry maps the environments that its name matches to a cluster, whose policies judge them.
# One with a path declares a chart, an overlay or a directory, with valuesFiles and values if needed.
# Environments that are not listed are still found and checked, unless onlyListed is true.
onlyListed: false
environments:
`
	draftExclude = `
# Names and paths to leave out; * and ** match as they do in a shell.
exclude:
`
	draftClusters = `
# What deployers know of a cluster: server, labels and annotations for Argo CD, variables for Flux.
clusters:
`
)

// Draft returns settings that list these environments and change nothing about them.
func Draft(environments []layout.Environment) []byte {
	var listed, failed, clusters []string
	for _, environment := range environments {
		name := scalar(escapePattern(environment.Name))
		entry := "  - name: " + name + comment(environment.File) + "\n"
		if environment.Cluster != "" {
			entry += "    cluster: " + scalar(environment.Cluster) + "\n"
			clusters = append(clusters, "  # "+scalar(environment.Cluster)+": {labels: {}}\n")
		}
		listed = append(listed, entry)
		if err := environment.Failure(); err != nil {
			failed = append(failed, "  # - "+name+comment("does not render: "+err.Error())+"\n")
		}
	}
	slices.Sort(clusters)
	return []byte(fmt.Sprintf(draftHead, version) + strings.Join(listed, "") +
		draftExclude + strings.Join(failed, "") + draftClusters + strings.Join(slices.Compact(clusters), ""))
}

func escapePattern(name string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(name)
}

// scalar quotes whatever YAML might read as other than this very text.
func scalar(text string) string {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	keywords := []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
	isPlain := strings.IndexAny(text, letters) == 0 && strings.Trim(text, letters+"0123456789-_./@") == ""
	if isPlain && !slices.Contains(keywords, text) {
		return text
	}
	return strconv.Quote(strings.ToValidUTF8(text, "?"))
}

func comment(text string) string {
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !strconv.IsPrint(r) }), " ")
	if len(text) > maxCommentBytes {
		text = strings.ToValidUTF8(text[:maxCommentBytes], "") + "..."
	}
	if text == "" {
		return ""
	}
	return " # " + text
}
