package report

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// Exit is the one way by which findings, diffs and errors leave a check: it masks the values of Secrets,
// and only then shortens. It is safe for concurrent use.
type Exit struct {
	shared func() *strings.Replacer
}

// NewExit returns the exit of a check that has read or rendered the Secrets that all gathers.
func NewExit(all func() *Secrets) Exit {
	return Exit{shared: sync.OnceValue(func() *strings.Replacer { return all().replacer(isDistinct) })}
}

// Text makes a note or an error fit to show, given the Secrets of the environments that it is about.
func (x Exit) Text(text string, own *Secrets) string {
	return shortened(newMasker(own, x.shared()).text(text, minWord))
}

// Seal makes an environment fit to show, given its own Secrets, and writes the diffs of its changes.
func (x Exit) Seal(environment *Environment, own *Secrets) {
	masker := sync.OnceValue(func() *masker { return newMasker(own, x.shared()) })
	for i := range environment.Changes {
		environment.Changes[i].describe(masker())
	}
	for _, findings := range []*[]finding.Finding{&environment.Findings, &environment.Fixed} {
		*findings = slices.Clone(*findings)
		for i, found := range *findings {
			shortest := minWord
			if strings.HasPrefix(found.Resource, "Secret/") {
				shortest = 1
			}
			(*findings)[i].Message = shortened(masker().text(found.Message, shortest))
		}
	}
	if slices.Contains(slices.Collect(maps.Values(own.spellings)), true) {
		maskNames(reflect.ValueOf(environment).Elem(), masker().inputs)
	}
}

// maskNames covers every text of a value, so that a field that is added later cannot leak.
// Files and clusters are named by the repository's own paths.
func maskNames(value reflect.Value, inputs *strings.Replacer) {
	switch value.Kind() {
	case reflect.String:
		if value.Type() == reflect.TypeFor[string]() && value.CanSet() {
			value.SetString(inputs.Replace(value.String()))
		}
	case reflect.Pointer:
		maskNames(value.Elem(), inputs)
	case reflect.Slice:
		for i := range value.Len() {
			maskNames(value.Index(i), inputs)
		}
	case reflect.Struct:
		for field, content := range value.Fields() {
			if field.Name != "File" && field.Name != "Cluster" {
				maskNames(content, inputs)
			}
		}
	default:
	}
}

// shortened cuts the middle out of a message that quotes a whole object or a long trace: its reason comes last.
func shortened(message string) string {
	const head, tail = 700, 400
	if len(message) <= head+tail+100 {
		return message
	}
	return strings.ToValidUTF8(message[:head]+" … "+message[len(message)-tail:], "")
}
