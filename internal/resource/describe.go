package resource

import (
	_ "embed"
	"encoding/json"
	"reflect"
	"strings"
	"sync"
)

// descriptionsJSON holds the comments on this package's types and their fields, for the schemas.
//
//go:generate go test -run TestTheDescriptionsAreCurrent -update
//go:embed descriptions.json
var descriptionsJSON []byte

var descriptions = sync.OnceValue(func() (all map[string]string) {
	_ = json.Unmarshal(descriptionsJSON, &all) // A test compares the file with what it should hold.
	return all
})

// Describe returns the comment on one of this package's types or, given its Go name, on a field of it.
func Describe(t reflect.Type, field string) string {
	if t.PkgPath() != reflect.TypeFor[Header]().PkgPath() {
		return ""
	}
	return descriptions()[strings.TrimSuffix(t.Name()+"."+field, ".")]
}
