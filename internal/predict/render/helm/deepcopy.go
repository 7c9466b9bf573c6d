package helm

import (
	"bytes"
	"reflect"

	"github.com/mitchellh/copystructure"
)

// deepCopy is Sprig's, but for speed: that visits each byte of a chart's files by reflection, which
// is most of the time of a chart that copies its root context.
func deepCopy(value any) (any, error) {
	switch typed := value.(type) {
	case string, bool, int, int64, float64:
		return value, nil
	case []byte:
		return bytes.Clone(typed), nil
	}
	original := reflect.ValueOf(value)
	if original.Kind() != reflect.Map || original.Type().Key().Kind() != reflect.String || original.IsNil() {
		return copystructure.Copy(value)
	}
	copied := reflect.MakeMapWithSize(original.Type(), original.Len())
	for key, item := range original.Seq2() {
		if item.Interface() != nil {
			clone, err := deepCopy(item.Interface())
			if err != nil {
				return nil, err
			}
			item = reflect.ValueOf(clone)
		}
		copied.SetMapIndex(key, item)
	}
	return copied.Interface(), nil
}
