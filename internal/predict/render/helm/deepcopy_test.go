package helm

import (
	"reflect"
	"testing"

	"github.com/mitchellh/copystructure"
	"helm.sh/helm/v4/pkg/chart/common"
)

func TestDeepCopyEqualsSprigsAndSharesNothing(t *testing.T) {
	type files map[string][]byte
	nested := map[string]any{"list": []any{map[string]any{"a": 1.5}, nil}, "null": nil, "empty": map[string]any{}, "unset": map[string]any(nil)}
	original := common.Values{"Values": nested, "Files": files{"a": []byte("x"), "b": nil}, "Capabilities": common.DefaultCapabilities}
	want, wantErr := copystructure.Copy(original)
	got, err := deepCopy(original)
	nested["list"].([]any)[0].(map[string]any)["a"], nested["null"], original["Files"].(files)["a"][0] = 2, 2, 'y'
	if err != nil || wantErr != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v; want %#v, %v", got, err, want, wantErr)
	}
}
