package resource

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

const (
	// MaxObjectBytes is the largest declared state of one resource, as JSON.
	MaxObjectBytes = 256 << 10
	maxLabels      = 64
)

// SetDefaults fills in the header, the kind's defaults and a generated name.
func SetDefaults(object Object) {
	head := object.Head()
	head.APIVersion, head.Kind = APIVersion, KindOf(object).Name
	if head.Metadata.Namespace == "" {
		head.Metadata.Namespace = DefaultNamespace
	}
	if defaulter, ok := object.(Defaulter); ok {
		defaulter.Default()
	}
	if head.Metadata.Name == "" && head.Metadata.GenerateName != "" {
		head.Metadata.Name = head.Metadata.GenerateName + strings.ToLower(rand.Text()[:10])
	}
}

// Identify returns the resource that a document to delete stands for. A kind may derive its
// name from its content, so a document with any content is named as applying it would.
func Identify(document Object) Ref {
	object, bare := Declared(document), KindOf(document).New()
	*bare.Head() = *object.Head()
	if bytes.Equal(Encode(object), Encode(bare)) {
		object.Head().Metadata.Namespace = cmp.Or(object.Head().Metadata.Namespace, DefaultNamespace)
	} else {
		SetDefaults(object)
	}
	return RefOf(object)
}

// Validate checks a defaulted object and, if it replaces previous, its immutable fields.
func Validate(object, previous Object) error {
	var problems Problems
	if size := len(Encode(object)); size > MaxObjectBytes && !KindOf(object).ServerMade {
		return fmt.Errorf("%d KiB is more than the %d KiB that a resource may have; shorten it", size>>10, MaxObjectBytes>>10)
	}
	object.Head().Metadata.validate(&problems)
	object.Validate(&problems)
	if immutable := KindOf(object).Immutable; previous != nil && len(immutable) > 0 {
		before, after := content(previous), content(object)
		for _, field := range immutable {
			path := strings.Split(field, ".")
			if !reflect.DeepEqual(manifest.Field(before, path...), manifest.Field(after, path...)) {
				problems.Addf(field, "is immutable; delete the resource and create it again to change it")
			}
		}
	}
	return problems.Err()
}

func (m *Metadata) validate(problems *Problems) {
	problems.Name("metadata.name", m.Name)
	problems.Namespace("metadata.namespace", m.Namespace)
	if len(m.Labels) > maxLabels {
		problems.Addf("metadata.labels", "has more than %d entries; move some to annotations", maxLabels)
	}
	for _, key := range slices.Sorted(maps.Keys(m.Labels)) {
		problems.labelKey("metadata.labels", key)
		problems.labelValue("metadata.labels", m.Labels[key])
	}
	for _, key := range slices.Sorted(maps.Keys(m.Annotations)) {
		problems.labelKey("metadata.annotations", key)
	}
}

const labelRule = "use up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"

func (p *Problems) labelKey(field, key string) {
	prefix, name, prefixed := strings.Cut(key, "/")
	if !prefixed {
		name = key
	}
	if !labelText().MatchString(name) || prefixed && (len(prefix) > 253 || !dnsSubdomain().MatchString(prefix)) {
		p.Addf(field, "%q is not a key; after an optional domain and '/', %s", key, labelRule)
	}
}

func (p *Problems) labelValue(field, value string) {
	if value != "" && !labelText().MatchString(value) {
		p.Addf(field, "%q is not a label value; %s", value, labelRule)
	}
}

func content(object Object) map[string]any {
	var fields map[string]any
	_ = json.Unmarshal(Encode(object), &fields) // Encode writes a JSON object.
	return fields
}
