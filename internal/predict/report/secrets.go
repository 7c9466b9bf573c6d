package report

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// Secrets gathers values that no report may show, in every spelling that a render or a message gives them.
// The zero value is empty.
type Secrets struct {
	// spellings says of each whether a render took it in, and so may have built names from it.
	spellings map[string]bool
	// names are those of rendered objects. A chart puts its services' in a Secret too, and they are no secret.
	names map[string]bool
}

// Rendered adds the values of the Secrets that objects are, or hold as templates.
func (s *Secrets) Rendered(objects ...manifest.Object) {
	if s.names == nil {
		s.names = map[string]bool{}
	}
	for _, object := range objects {
		s.names[object.Name()], s.names[object.Namespace()] = true, true
	}
	for _, value := range secretValues(objects) {
		s.add(value, false)
		for _, part := range credentialsIn(value) {
			s.add(part, false)
		}
	}
}

// Read adds the values of the Secrets among a render's inputs. Each may be a file of values, any of
// which a template may print.
func (s *Secrets) Read(inputs ...manifest.Object) {
	for _, value := range secretValues(inputs) {
		eachScalar(value, func(scalar string) { s.add(scalar, true) })
		for _, part := range credentialsIn(value) {
			s.add(part, true)
		}
	}
}

// Enclosed adds what a render's inputs say in the open and its output puts into a Secret, such as a
// HelmRelease's password that ends up in a database's URL.
func (s *Secrets) Enclosed(inputs, rendered []manifest.Object) {
	values := strings.Join(secretValues(rendered), "\n")
	if values == "" {
		return
	}
	public := map[string]bool{}
	for _, object := range slices.Concat(inputs, rendered) {
		public[object.Name()], public[object.Namespace()] = true, true
	}
	for _, input := range inputs {
		eachScalar([]any{input.Content["spec"], input.Content["data"]}, func(scalar string) {
			if public[scalar] || len(scalar) < minEcho {
				return
			}
			public[scalar] = true
			if slices.ContainsFunc(spellingsOf(scalar), func(each string) bool { return strings.Contains(values, each) }) {
				s.add(scalar, false)
			}
		})
	}
}

func (s *Secrets) hides(spelling string) bool { return s.spellings[spelling] || !s.names[spelling] }

func (s *Secrets) add(value string, isInput bool) {
	if s.spellings == nil {
		s.spellings = map[string]bool{}
	}
	for _, spelling := range spellingsOf(value) {
		s.spellings[spelling] = s.spellings[spelling] || isInput
	}
}

// secretValues returns the decoded values of all the Secrets in objects.
func secretValues(objects []manifest.Object) []string {
	var values []string
	for _, object := range objects {
		if !object.Is("apiextensions.k8s.io", "CustomResourceDefinition") {
			eachSecret(object.Content, func(secret map[string]any) { values = append(values, valuesOf(secret)...) })
		}
	}
	return values
}

// eachSecret visits an object if it is a Secret, and the Secrets that it holds as templates.
func eachSecret(value any, visit func(map[string]any)) {
	switch typed := value.(type) {
	case map[string]any:
		if isSecret(typed) {
			visit(typed)
		}
		for _, item := range typed {
			eachSecret(item, visit)
		}
	case []any:
		for _, item := range typed {
			eachSecret(item, visit)
		}
	}
}

// isSecret ignores apiVersion and case: a Secret that the cluster refuses still holds a password.
func isSecret(content map[string]any) bool {
	kind, _ := content["kind"].(string)
	return strings.EqualFold(kind, "Secret")
}

// holdsValues reports whether a field of a Secret, or of a reference to one, may hold values.
// A misspelt stringData does.
func holdsValues(field string) bool {
	switch field {
	case "apiVersion", "kind", "metadata", "type", "immutable", "name", "namespace", "group", "sops",
		"optional", "valuesKey", "targetPath":
		return false
	}
	return true
}

func valuesOf(secret map[string]any) []string {
	var values []string
	// A reference to a Secret has its kind too, and fields of any name.
	isObject := secret["metadata"] != nil
	for field, content := range secret {
		if !holdsValues(field) || !isObject && !strings.HasSuffix(strings.ToLower(field), "data") {
			continue
		}
		eachLeaf(content, func(written string) {
			// Text under data that is no base64 is refused, and quoted.
			values = append(values, written)
			if decoded, err := base64.StdEncoding.DecodeString(written); err == nil && field == "data" {
				values = append(values, string(decoded))
			}
		})
	}
	return values
}

func eachLeaf(value any, visit func(string)) {
	switch typed := value.(type) {
	case nil, bool:
	case map[string]any:
		for _, item := range typed {
			eachLeaf(item, visit)
		}
	case []any:
		for _, item := range typed {
			eachLeaf(item, visit)
		}
	default:
		visit(fmt.Sprint(typed))
	}
}

// eachScalar is eachLeaf that also looks into text that is a YAML or JSON document, or an assignment.
func eachScalar(value any, visit func(string)) {
	eachLeaf(value, func(text string) {
		visit(text)
		if !strings.ContainsAny(text, ":=") {
			return
		}
		if document, err := manifest.Mapping("", []byte(text)); err == nil {
			eachLeaf(document, visit)
			return
		}
		for _, match := range assignment().FindAllStringSubmatch(text, -1) {
			visit(match[1])
		}
	})
}

var (
	assignment = lazy.Regexp(`(?m)^[\s-]*[\w.-]+(?::\s+|=)["']?(.*?)["']?\s*$`)
	credential = lazy.Regexp(`(?i)(?:pass|pwd|secret|token|key|credential|auth)[\w.-]*["']?[ \t]*[:=][ \t]*` +
		`["']?([^\s"',;&]+)|://[^/\s:@]*:([^/\s@]+)@`)
)

// credentialsIn picks the passwords out of a configuration file or a URL, whose other words are common.
func credentialsIn(value string) []string {
	var parts []string
	if strings.ContainsAny(value, ":=") {
		for _, match := range credential().FindAllStringSubmatch(value, -1) {
			parts = append(parts, match[1]+match[2])
		}
	}
	return slices.DeleteFunc(parts, func(part string) bool { return len(part) < minEcho })
}

// spellingsOf returns a value as it is, quoted, escaped and encoded, and its lines.
func spellingsOf(value string) []string {
	asJSON, _ := json.Marshal(value) // A string always encodes.
	unquoted := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	spellings := []string{
		value, unquoted(string(asJSON)), unquoted(strconv.Quote(value)), url.QueryEscape(value),
		strings.Join(strings.Fields(value), " "), base64.StdEncoding.EncodeToString([]byte(value)),
	}
	// Inside longer text, the encoding depends on where the value starts, and its ends on its neighbours.
	for offset := range 3 {
		if inner := value[min(offset, len(value)):]; len(inner) >= minEcho {
			spellings = append(spellings, base64.StdEncoding.EncodeToString([]byte(inner[:len(inner)/3*3])))
		}
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= minEcho {
			spellings = append(spellings, line)
		}
	}
	return slices.DeleteFunc(spellings, func(spelling string) bool { return spelling == "" })
}
