package standin

import (
	"encoding/base64"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// Fit gives the stand-ins of an object and of its twin the types of their fields. An object that
// cannot be decoded is refused before the rest of it is judged.
func Fit(object manifest.Object, twin map[string]any) {
	if len(twin) == 0 {
		return
	}
	var root reflect.Type
	if typed, err := scheme.Scheme.New(schema.FromAPIVersionAndKind(object.APIVersion(), object.Kind())); err == nil {
		root = reflect.TypeOf(typed)
	}
	contents := [...]map[string]any{object.Content, twin}
	differences(nil, object.Content, twin, func(path []string, one, other any) {
		for i, value := range [...]any{one, other} {
			switch variant := Variant(i); {
			case !variant.Made(value):
			case root != nil && variant.bound(contents[i], path) != nil:
				set(contents[i], path, variant.bound(contents[i], path))
			case root != nil:
				set(contents[i], path, variant.ofType(typeAt(root, path), value))
			case strings.HasSuffix(object.Group(), ".toolkit.fluxcd.io") && len(path) == 2:
				set(contents[i], path, variant.forFlux(path[1], value))
			}
		}
	})
}

// bound returns a stand-in for a container's request or limit that agrees with the other of the two, or nil
// if that is not known either.
func (v Variant) bound(content any, path []string) any {
	for _, step := range path[:max(len(path)-2, 0)] {
		fields, _ := content.(map[string]any)
		items, _ := content.([]any)
		content = fields[step]
		if index, err := strconv.Atoi(step); err == nil && index < len(items) {
			content = items[index]
		}
	}
	resources, _ := content.(map[string]any)
	if len(path) < 2 {
		return nil
	}
	side, name := path[len(path)-2], path[len(path)-1]
	other := manifest.Field(resources, map[string]string{"limits": "requests", "requests": "limits"}[side], name)
	switch {
	case other == nil || v.Made(other):
		return nil
	case v == First:
		return other
	case side == "limits":
		return "1Pi"
	}
	return "0"
}

// ofType returns nil where no value is safer than the field's default.
func (v Variant) ofType(field reflect.Type, text any) any {
	switch {
	case field == nil, field == reflect.TypeFor[string]():
		return text
	case field == reflect.TypeFor[resource.Quantity]():
		return strconv.FormatInt(v.Number(), 10)
	case field == reflect.TypeFor[intstr.IntOrString](), field.Kind() == reflect.Int32, field.Kind() == reflect.Int64:
		return v.Number()
	case field == reflect.TypeFor[[]byte]():
		return base64.StdEncoding.EncodeToString([]byte(v.Text("data")))
	case field.Kind() == reflect.Bool:
		return v.Bool()
	case v == Second:
		// It must still differ from the first, which leaves the field out.
		return text
	}
	return nil
}

func (v Variant) forFlux(field string, text any) any {
	switch {
	case slices.Contains([]string{"interval", "retryInterval", "timeout"}, field):
		return strconv.FormatInt(v.Number(), 10) + "m"
	case slices.Contains([]string{"prune", "suspend", "wait", "force", "insecure"}, field):
		return v.Bool()
	}
	return text
}

// typeAt returns the Go type of a field of a built-in kind, or nil if it has no such field.
func typeAt(parent reflect.Type, path []string) reflect.Type {
	switch kind := parent.Kind(); {
	case kind == reflect.Pointer:
		return typeAt(parent.Elem(), path)
	case len(path) == 0:
		return parent
	case kind == reflect.Map, kind == reflect.Slice:
		return typeAt(parent.Elem(), path[1:])
	case kind != reflect.Struct:
		return nil
	}
	for field := range parent.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == path[0] {
			return typeAt(field.Type, path[1:])
		}
		if name == "" && field.Anonymous {
			if found := typeAt(field.Type, path); found != nil {
				return found
			}
		}
	}
	return nil
}

// FitValues gives the stand-ins among Helm values the types that a chart expects. twin is the same
// values in the other variant, and example returns a value of the right type, or nil.
func (v Variant) FitValues(values, twin map[string]any, example func(path []string) any) {
	differences(nil, values, twin, func(path []string, value, _ any) {
		if v.Made(value) {
			set(values, path, v.Like(example(path), value))
		}
	})
}

// Like returns a stand-in of an example's type, or text if it is a string or unknown.
func (v Variant) Like(example, text any) any {
	switch typed := example.(type) {
	case bool:
		return typed != v.Bool()
	case int64:
		return typed + int64(v)
	case float64:
		return typed + float64(v)
	}
	return text
}
